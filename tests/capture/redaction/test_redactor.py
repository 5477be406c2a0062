import gzip
import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from work_memory.capture.redaction import appearance, values
from work_memory.capture.redaction.redactor import Redactor

redact = Redactor()


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


HEX = "0123456789abcdef"
KEYS = [
    ("aws-key", "AK" + "IA" + noise(16, string.ascii_uppercase + "234567")),
    ("github-token", "ghp" + "_" + noise(36)),
    ("github-token", "github" + "_pat_" + noise(22) + "_" + noise(59)),
    ("gitlab-token", "glpat" + "-" + noise(20)),
    ("anthropic-key", "sk-" + "ant-api03-" + noise(40) + "-_" + noise(50)),
    ("openai-key", "sk-" + noise(48)),
    ("openai-key", "sk-" + "proj-" + noise(30) + "_" + noise(90)),
    ("openai-key", "sk-" + "proj-" + string.ascii_lowercase),
    ("google-key", "AI" + "za" + noise(35)),
    ("google-key", "ya29" + "." + noise(90)),
    ("slack-token", "xox" + "b-1234567890-1234567890123-" + noise(24)),
    ("stripe-key", "sk" + "_live_" + noise(24)),
    ("stripe-key", "whsec" + "_" + noise(32)),
    ("sendgrid-key", "SG" + f".{noise(22)}.{noise(43)}"),
    ("registry-token", "npm" + "_" + noise(36)),
    ("registry-token", "pypi" + "-AgEIcHlwaS5vcmc" + noise(80)),
    ("bot-token", "123456789:" + "AA" + noise(33)),
    ("bot-token", f"M{noise(23)}.{noise(6)}.{noise(38)}"),
    ("api-key", "hf" + "_" + noise(34)),
    ("api-key", "gsk" + "_" + noise(52)),
    ("api-key", "dop" + "_v1_" + noise(64, HEX)),
    ("api-key", "tskey" + f"-auth-{noise(12)}-{noise(30)}"),
    ("jwt", "ey" + f"J{noise(30)}.eyJ{noise(60)}.{noise(43)}"),
]


@pytest.mark.parametrize(("kind", "key"), KEYS, ids=[kind for kind, _ in KEYS])
def test_a_key_is_known_by_its_shape(kind, key):
    for form in ("@", "use @.", '{"k": "@"}', "line\\n@\\nnext", "密钥是@吗", "X_TOKEN=@", "https://h/?k=@&a=1", "`@`"):
        assert redact(form.replace("@", key)) == form.replace("@", f"[REDACTED:{kind}]")


PLACES = """\
DB_PASSWORD=§
export DB_PASSWORD="§" && make
PGPASSWORD=§ psql -h db
AWS_SECRET_ACCESS_KEY=§
aws_secret_access_key = §
MYSQL_PWD=§
DB_PASS=§
API_TOKEN=§
DB_PASSWORD_PROD=§
docker run -e POSTGRES_PASSWORD=§ postgres
$env:DB_PASSWORD = '§'
ENV DB_PASSWORD §
spring.datasource.password=§
//registry.example/:_authToken=§
{"password": "§", "user": "ann"}
{"password":"§"}
{\\"client_secret\\": \\"§\\"}
{'api_key': '§'}
  password: §
  password: § # staging
  - POSTGRES_PASSWORD=§
  POSTGRES_PASSWORD: §
  apiKey: '§',
password = "§"
password: str = "§"
dbPassword := "§"
'password' => '§',
connect(user="ann", password="§")
os.environ["DB_PASSWORD"] = "§"
os.getenv("DB_PASSWORD", "§")
process.env.JWT_SECRET || "§"
<password>§</password>
- name: DB_PASSWORD\\n  value: §
postgres://app:§@db.internal:5432/app
redis://:§@cache:6379
mongodb+srv://app:§@cluster.example/app
https://oauth2:§@git.example/a/b.git
  password: >-\\n    §
https://ann:§@git.example/a/b.git
app:§@tcp(db:3306)/app
Server=db;User Id=sa;Password=§;Encrypt=true
Server=db;Uid=sa;Pwd=§;
host=db password=§ dbname=app
jdbc:mysql://db/app?user=a&password=§&ssl=true
https://h/cb?access_token=§&state=1
tool --password § --verbose
tool --password=§
tool --db-password '§'
tool --api-key §
mysql -u root -p§ app
mysqldump \\\\n  -p'§' app
sshpass -p § ssh host
docker login -u ann -p § registry.example
redis-cli -h cache -a § ping
curl -s -u ann:§ https://h
curl --user 'ann:§' https://h
CREATE USER ann WITH PASSWORD '§';
ALTER USER ann IDENTIFIED BY '§';""".splitlines()


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_is_known_by_its_place(place):
    place = place.replace("\\n", "\n")
    for secret in ("hunter2", "swordfish", "S3cr3t!Pa55", "p@ssw0rd", noise(20) + "/+" + noise(18), noise(300)):
        redacted = redact(f"first\r\n{place}\r\nlast".replace("§", secret))
        kinds = ("password", "secret")
        assert redacted in [f"first\r\n{place}\r\nlast".replace("§", f"[REDACTED:{kind}]") for kind in kinds]


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("Authorization: Bearer §", noise(32)),
        ("Authorization: Bearer §", "abc123.def456.ghi789"),
        ("Authorization: Bearer §", "opaque-session-value"),
        ('curl -H "authorization: Basic §" h', "dXNlcjpwYXNz"),
        ('{"Authorization": "token §"}', noise(40, HEX)),
        ("Proxy-Authorization: §", noise(20)),
        ("X-API-Key: §", noise(32, HEX)),
        ("curl -H 'x-auth-token: §' h", noise(20)),
        ("Cookie: theme=dark; sid=§; lang=en", noise(26)),
        ("Set-Cookie: sid=§; Path=/; SameSite=Lax; Max-Age=3600", noise(26)),
        ("the password is §.", "hunter2"),
        ("Use password: § for staging", "hunter2"),
        ("**Password:** `§`", "hunter2"),
        ("**Password**: §", "hunter2"),
        ('password: "§"', "correct horse battery staple"),
        ("password: §", "correct horse battery staple"),
        ('"password": "§"', 'a\\"b c'),
        ("DB_PASSWORD=§", "pässwörd"),
        ("DB_PASSWORD=§", "a;b&c,d(9"),
        ("DB_PASSWORD=§", "123456"),
        ("DB_PASSWORD=§", "$ecret#1"),
        ("DB_PASSWORD=§", "correct.horse.battery"),
        ("DB_PASSWORD=§", "super_secret_password"),
        ("DB_PASSWORD=§", "my-example-9f8e7d6c5b"),
        ("  password: §", "Tr0ub4dor.x3"),
        ("  password: §", "s3cr3t(9)x!"),
        ("  password: §", "my-db-pass"),
        ('"password": "§"', "super-secret-password"),
        ("SECRET_KEY = '§'", "django-insecure-" + noise(20) + "(*$%^...@" + noise(10)),
        ("API_KEY_BILLING=§", noise(24)),
        ("DB_PASSWORD=§", "OPEN_SESAME"),
        ("password:\n  §\nuser: ann", "hunter2"),
        ("jdbc:oracle:thin:ann/§@db:1521", "hunter2"),
        ('password="§"', "my pass 123"),
        ("DB_PASSWORD=§", "%pa55word"),
        ("DB_PASSWORD=§", "ab'cd9"),
        ("token: §", string.ascii_lowercase[:16]),
        ("token: §", noise(24)),
        ("STRIPE_KEY=§", noise(32)),
        ("AccountName=a;AccountKey=§;EndpointSuffix=core", noise(86) + "=="),
        ("https://§@github.com/a/b", noise(40, HEX)),
        ("https://hooks.slack.com/services/§", f"T{noise(8)}/B{noise(9)}/{noise(24)}"),
        ("https://h/blob?sv=1&sig=§&se=2", noise(40) + "%3D"),
    ],
    ids=lambda text: text[:20],
)
def test_only_the_secret_goes(form, secret):
    before, after = form.split("§")
    redacted = redact(before + secret + after)
    assert redacted.startswith(before + "[REDACTED:")
    assert redacted[len(before) :].partition("]")[2] == after


@pytest.mark.parametrize("label", ["RSA PRIVATE KEY", "PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n", "\\\\n", " ", "\n    ", '\\n" +\n  "', "\n> ", "\n+", "\n-"])
def test_private_keys_whole_or_cut_short(label, newline):
    lines = [f"-----BEGIN {label}-----", noise(64), noise(63) + "/", "Ab==", f"-----END {label}-----"]
    assert redact(f"key: {newline.join(lines)}\nthen") == "key: [REDACTED:private-key]\nthen"
    assert redact(newline.join(lines[:3]) + "\n\nWhy is it refused?") == "[REDACTED:private-key]\n\nWhy is it refused?"


def test_a_private_key_with_headers_or_odd_lines():
    begin, end = (f"-----{word} RSA PRIVATE KEY-----" for word in ("BEGIN", "END"))
    headers = "Proc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n"
    for body in (f"{headers}\n{noise(64)}", f"{noise(30)}...\n{noise(64)}\n[cut]\n{noise(65)}", "MIIEow\nAb12"):
        assert redact(f"{begin}\n{body}\n{end}") == "[REDACTED:private-key]"


ORDINARY = """\
password = request.form["password"]
password = getpass()
password = os.environ.get("DB_PASSWORD")
password = input("Password: ")
print("Password: " + password)
self.password = password
user.password = new_password
const password = req.body.password;
  password: hashedPassword,
  password: string;
  password: str
  password: Optional[str] = None
  password: z.string().min(8),
  privateKey: Uint8Array,
  private_key: Ed25519PrivateKey
  password: SecretStr
SECRET_NAME=app-9f8e7d6c5b
TOKEN_TTL=3600
set DB_PASSWORD=%SECRET%
  password = models.CharField(max_length=128)
def login(user, password=None):
connect(user=user, password=pw)
if password == "": pass
if (password === other1) {
token = tokens[0]
token = "identifier"
token = next_token2
max_tokens=4096
const token = await getToken();
api_key=api_key
api_key = settings.api_key
SECRET_KEY = os.environ["SECRET_KEY"]
PASSWORD_MIN_LENGTH=12
TOKEN_URL=https://h/oauth2/token
DB_PASSWORD_FILE=/run/secrets/db
PRIVATE_KEY=~/.ssh/id_ed25519
PWD=/home/ann/src2
DB_PASSWORD=
DB_PASSWORD=""
DB_PASSWORD=$DB_PASSWORD
DB_PASSWORD=${DB_PASSWORD}
DB_PASSWORD=$(cat secret.txt)
DB_PASSWORD=<your password>
DB_PASSWORD=********
DB_PASSWORD=…
DB_PASSWORD=changeme
API_KEY=your_api_key_here
API_KEY=YOUR_API_KEY
OPENAI_API_KEY=sk-...
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx
echo ${API_KEY:+set}
  token: ${{ secrets.GITHUB_TOKEN }}
  id-token: write
  password: "{{ vault_password }}"
  password: !vault |
{"password": "Password is required"}
{"password": null, "token": true}
{"key": "user_profile_settings_2024"}
<li key={item.id}>
cache_key = "9f86d081884c7d659a2feaa0c55ad015"
SigningKey::generate(&mut rng)
--- PASS: TestE2E_Workflow (14.25s)
Forgot password: click the link
The password is required, and the token is base64.
The secret: keep it simple
Authorization: Bearer $TOKEN
Authorization: Bearer <token>
Authorization: `Bearer ${token}`,
{"Authorization": f"Bearer {token}"}
{"Authorization": "Bearer " + token}
Authorization: required for every route
Use a Bearer token.
postgres://user:password@localhost/db
postgres://app:${DB_PASSWORD}@db/app
http://localhost:3000/@vite/client
ssh://git@github.com:22/a/b.git
https://registry.example/@scope/name
git@github.com:a/b.git
mysql -u root -p app
mkdir -p src && docker run -p 8080:80 -u 1000:1000 app
docker login --password-stdin
Pass the --password flag
tool --token $TOKEN
pip install sk-learn-extensions-for-everyone
sk-ecdsa-sha2-nistp256@openssh.com
task-0123456789abcdef0123456789
commit 2fd4e1c67a2d28fced849ee1bb76e7391b93eb12
id 123e4567-e89b-12d3-a456-426614174000
sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
It starts with -----BEGIN RSA PRIVATE""".splitlines()


@pytest.mark.parametrize("text", [*ORDINARY, f"{ORDINARY[-1]} KEY----- and ends with -----END RSA PRIVATE KEY-----"])
def test_code_hashes_and_placeholders_stay(text):
    assert redact(text) == text


def test_configured_patterns():
    custom = Redactor([r"ACME-\d+", r"badge (?P<secret>\pL+)", "[A-Z]{8}", "z*"])
    once = custom("é ACME-42, badge Åse, DB_PASS=hunter2")
    assert once == "é [REDACTED:custom], badge [REDACTED:custom], DB_PASS=[REDACTED:password]"
    assert custom(once) == once


PIECES = [*"\n =:\"'@;\\é\ud800", "password", "API_KEY", "hunter2", "://", "Bearer ", "[REDACTED:jwt]", KEYS[0][1]]


@given(st.lists(st.sampled_from([*PIECES, *PLACES, *ORDINARY]) | st.text(max_size=3), max_size=12))
def test_redacting_twice_changes_nothing(pieces):
    once = redact("".join(pieces).replace("§", "hunter2"))
    assert redact(once) == once


@pytest.mark.parametrize("unit", ["token=", 'password="$A ', "password=a(", "--password=$A", "Authorization:", "key:a"])
def test_hostile_text_is_judged_in_bounded_pieces(unit, monkeypatch):
    judged = []
    original = appearance.is_placeholder
    monkeypatch.setattr(appearance, "is_placeholder", lambda value: judged.append(len(value)) or original(value))
    redact("token= --pwd=a " + unit * 500)
    assert 0 < len(judged) <= 3 * 500
    assert max(judged) <= values.WINDOW


def test_few_turns_of_real_coding_chats_are_touched(shared):
    with gzip.open(shared / "recall/coding/turns.jsonl.gz") as file:
        texts = [json.loads(line)["text"] for line in file]
    assert sum(redact(text) != text for text in texts) <= 20


def test_a_secret_that_a_replacement_uncovers_goes_too():
    redact = Redactor(["^hidden-[0-9]+", "ACME-[0-9]{6}"])
    assert redact("ACME-123456hidden-42") == "[REDACTED:custom][REDACTED:custom]"
