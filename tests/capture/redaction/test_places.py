"""Secrets as they turn up in chats and command output. In each case `§` is the secret and `⏎` a line break."""

import base64
import json
import random
import string
from pathlib import Path

import pytest

from work_memory.capture.redaction.redactor import Redactor

redact = Redactor()


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def encode(text):
    return base64.b64encode(text.encode()).decode()


def cases(text):
    return [line.replace("⏎", "\n") for line in text.strip().splitlines()]


PASSWORD_PLACES = cases(r"""
kubectl create secret generic db --from-literal=username=app --from-literal=password=§
kubectl create secret generic db --from-literal=conn='§' -n prod
kubectl create secret docker-registry r --docker-username=ann --docker-password=§
kind: Secret⏎metadata:⏎  name: db⏎stringData:⏎  username: app1234⏎  conn: §⏎type: Opaque
env:⏎  - name: DB_PASS⏎    value: "§"
{"name": "spring.datasource.password", "value": "§"}
$ kubectl get secret db -o jsonpath='{.data.password}' | base64 -d⏎§
helm install db bitnami/postgresql --set auth.postgresPassword=§,auth.database=app
echo '§' | docker login -u ann --password-stdin
echo -n "§" | base64
printf '%s' '§' | docker secret create db_pw -
docker build --build-arg DB_PASSWORD=§ .
"Env": ["PATH=/usr/bin", "MYSQL_ROOT_PASSWORD=§", "LANG=C"]
POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-§}
docker login --password-stdin -u ann <<< '§'
echo 'ann:§' | sudo chpasswd
echo § | sudo -S apt update
gh secret set DEPLOY --body '§'
gh secret set DEPLOY -b "§" --repo a/b
heroku config:set DB_PASSWORD=§ -a shop
fly secrets set SIGNING=§
echo "§" | vercel env add DB_PASSWORD production
echo "§" | npx wrangler secret put SIGNING
echo -n '§' | gcloud secrets create db --data-file=-
gcloud sql users set-password postgres --instance=db --password=§
az keyvault secret set --vault-name v --name db --value '§'
az login --service-principal -u app -p § --tenant t
{"id": "https://v.vault.azure.net/secrets/db/1", "name": "db", "value": "§"}
aws secretsmanager create-secret --name db --secret-string '§'
aws ssm put-parameter --name /prod/db --type SecureString --value '§'
aws rds create-db-instance --master-user-password §
ParameterKey=DBPassword,ParameterValue=§
vault kv put secret/db user=app conn=§
Key         Value⏎---         -----⏎password    §⏎username    app
terraform apply -var 'db_password=§'
variable "db_password" {⏎  type    = string⏎  default = "§"⏎}
$ terraform output -raw db_password⏎§
{"db_password": {"sensitive": true, "type": "string", "value": "§"}}
pulumi config set --secret dbPassword §
dotnet user-secrets set "Db:Password" "§"
db.internal:5432:app:ann:§
echo "*:*:*:postgres:§" >> ~/.pgpass
machine api.example login ann password §
machine api.example⏎  login ann⏎  password §
htpasswd -bc .htpasswd ann §
rabbitmqctl add_user ann §
net user ann § /add
requirepass §
redis-cli CONFIG SET requirepass §
127.0.0.1:6379> AUTH §
ldapsearch -x -D cn=admin -w § -b dc=a
smbclient //host/share -U 'ann%§'
ssh-keygen -t ed25519 -N '§' -f key
mytool connect -u ann -p § -h db
http -a ann:§ example.org
smtp.login("ann@example.org", "§")
requests.get(url, auth=("ann", "§"))
HTTPBasicAuth(user, '§')
mysqli_connect("localhost", "root", "§", "shop");
DriverManager.getConnection(url, "ann", "§");
new PDO($dsn, 'ann', '§');
new NetworkCredential("ann", "§")
smtp.PlainAuth("", "ann@example.org", "§", "smtp.example.org")
pika.PlainCredentials('ann', '§')
req.SetBasicAuth("ann", "§")
await signInWithEmailAndPassword(auth, email, "§")
user.set_password("§")
await bcrypt.hash('§', 10)
await page.fill('#password', '§');
await page.fill('input[name="password"]', '§');
await page.getByLabel('Password').fill('§');
cy.get('[data-cy=password]').type('§')
driver.find_element(By.ID, "password").send_keys("§")
props.put("password", "§");
subprocess.run(["tool", "--password", "§"])
define('DB_PASSWORD', '§');
#define WIFI_PASS "§"
const char* password = "§";
if password == "§":
<add key="SmtpPassword" value="§" />
ALTER USER app PASSWORD '§';
CREATE ROLE app LOGIN PASSWORD '§';
CREATE LOGIN app WITH PASSWORD = N'§';
CREATE USER 'a'@'%' IDENTIFIED WITH mysql_native_password BY '§';
CREATE USER app IDENTIFIED BY §;
SET PASSWORD FOR 'a'@'%' = '§';
UPDATE users SET password = '§' WHERE id = 1;
INSERT INTO users (id, name, password) VALUES (1, 'ann', '§'), (2, 'bob', '§');
db.createUser({user: "ann", pwd: "§", roles: []})
$pw = ConvertTo-SecureString '§' -AsPlainText -Force
'§' | ConvertTo-SecureString -AsPlainText -Force
Invoke-Sqlcmd -Username sa -Password '§'
[Environment]::SetEnvironmentVariable("DB_PASSWORD", "§", "User")
| User | Password | Role |⏎|---|---|---|⏎| ann | `§` | admin1 |⏎| bob | § | viewer |
 id | name | password⏎----+------+---------⏎  1 | ann  | §⏎(1 row)
+------+----------+⏎| user | passwd |⏎+------+----------+⏎| ann | § |
USER    PASSWORD       ROLE⏎ann     §   admin
name,password,role⏎ann,§,admin⏎bob,"§",viewer
| DB_PASSWORD | § |
use § as the password
Use `§` for the admin password.
§ is the wifi password
login admin / §
You can log in with ann@example.org / §
creds are admin:§
Sign in as admin with §
I changed the password to § yesterday.
the password for the staging database is §
I reset the root password, it's now §
password §
user ann, pw §
user: ann pass: §
Here is the password:⏎⏎```⏎§⏎```
The new password is **§**.
Das Passwort lautet §
la contraseña es §
le mot de passe est §
Mot de passe : §
senha: §
пароль: §
数据库密码是§，请保密
パスワードは§です
Try § — that's the password
My password's §
- Password (admin): §
admin / §
You can use ann / § to log in
+  - name: DB_PASSWORD⏎+    value: §
- value: §⏎  name: DB_PASSWORD
args:⏎  - --password⏎  - §
Credentials.basic("ann", "§")
btoa("admin:§")
let password = String::from("§");
password: Optional[str] = "§"
  ~ password = "" -> "§"
echo -n '§' > ./password.txt
ACL SETUSER ann on >§ ~*
<input type="password" value="§">
snmpwalk -v2c -c § 10.0.0.1 system
bundle config gems.example.com ann:§
Password⏎§
expect "assword:"⏎send "§\r"
assert settings.secret_key == '§'
""")
TOKEN_PLACES = cases(r"""
aws configure set aws_secret_access_key §
{"Credentials": {"SecretAccessKey": "§", "SessionToken": "§"}}
AWS Secret Access Key [None]: §
users:⏎- name: admin⏎  user:⏎    token: §
    client-key-data: §
{"auths": {"r.example": {"identitytoken": "§"}}}
$ gcloud auth print-access-token⏎§
$ echo $API_TOKEN⏎§
Unseal Key 1: §
Initial Root Token: §
vault login §
secret_id             §
az storage blob list --account-key §
[{"keyName": "key1", "permissions": "FULL", "value": "§"}]
npm config set //registry.example/:_authToken §
ngrok config add-authtoken §
the token is §
token for the bot: §
my API key for the weather service is §
Here's the api key §
use § as the bearer token
client = Client(api_key="§")
jwt.sign(payload, '§')
headers.set("X-Api-Key", "§")
NAME    TOKEN⏎ci      §
define('AUTH_SALT', '§');
box = Fernet(b'§')
""")


def assert_only_secret_goes(place, secret):
    kept = redact(place.replace("§", secret))
    for kind in ("password", "secret"):
        kept = kept.replace(f"[REDACTED:{kind}]", "§")
    assert kept == place


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_a_password_goes(place):
    for secret in (
        "Summer.Rain42",
        "Tr0ub4dor!x",
        "hunter2024",
        "xK9#mQ2$vL7",
        "Winter2024!",
        "plum-otter-velvet-91",
        noise(20),
    ):
        assert_only_secret_goes(place, secret)


@pytest.mark.parametrize("place", TOKEN_PLACES)
def test_a_token_goes(place):
    for secret in (noise(40), noise(32, "0123456789abcdef"), f"{noise(20)}/{noise(9)}+{noise(11)}="):
        assert_only_secret_goes(place, secret)


@pytest.mark.parametrize("service", ["redis", "clickhouse", "trino", "flask", "vcenter", "exchange", "pagerduty"])
def test_the_name_of_a_service_is_not_read_as_a_word_within_it(service):
    for place in (f"{service.upper()}_PASSWORD=§", f'{service}Secret: "§"', f"{service}_password: §"):
        assert_only_secret_goes(place, "swordfish")
    assert_only_secret_goes(f"{service}_key: §", noise(32))


ACCOUNT_FILE = json.dumps({"type": "service_account", "project_id": "shop", "client_secret": noise(30)}, indent=2)


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("my PIN is §", "4821"),
        ("API_TOKEN = §", "123456"),
        ("<token>§</token>", "hunter2"),
        ('api_key = "§"', "super_secret_key"),
        ("the password field takes §", "Winter2024!"),
        ("my app password is §", "qzkf wmxr bdtp hjvn"),
        ("Here is the Datadog key: §", noise(40, "0123456789abcdef")),
        ("client_secret: §", "550e8400-e29b-41d4-a716-446655440000"),
        ("password: §", "Python3Rocks"),
        ("the password is §", "48213377"),
        ('the passphrase is "§"', "correct horse battery staple"),
        ('smtp.login("ann", "§")', "swordfish"),
        ("db:5432:app:ann:§", "swordfish"),
        ('DB_PASSWORD="§"', "$uperSecret"),
        ("DB_PASSWORD='§'", "Xk9$(pQ2vLm7"),
        ("mysql://root:§@db/app", "2024#Kq8zLm2v"),
        ("postgres://app:§@db:5432/app", "p@ss/Kq8zLm2v"),
        ("ann:§", f"$apr1${noise(8)}${noise(22)}"),
        ("apiVersion: v1\ndata:\n  conn: §\n  username: YWRtaW4=\nkind: Secret", encode("swordfish")),
        ('{"kind": "Secret", "data": {"a": "§", "b": "§"}}', encode("swordfish")),
        ('{"auths": {"r.example": {"auth": "§"}}}', encode("ann:swordfish")),
        ("_auth=§", encode("ann:swordfish")),
        ("it printed §", encode("deploy:Tr0ub4dor!x")),
        ("ACCOUNT=§", encode(ACCOUNT_FILE)),
        ("$ base64 account.json\n§\n$ ls", base64.encodebytes(ACCOUNT_FILE.encode()).decode().strip()),
        ("echo § | base64 -d", encode(f"-----BEGIN {'PRIVATE KEY'}-----\n{noise(64)}\n")),
        ("url: §", encode("postgres://app:swordfish@db/app")),
    ],
    ids=lambda text: text[:20],
)
def test_other_secrets_go(place, secret):
    assert_only_secret_goes(place, secret)


@pytest.mark.parametrize(
    "place", ["https://a.example/w?q=Oslo&appid=", "https://mainnet.infura.io/v3/", "rtmp://live.example/app/live_1_"]
)
def test_a_key_in_a_url_goes(place):
    assert noise(32) not in redact(place + noise(32))


ORDINARY = cases(r"""
password = base64.b64decode(encoded)
password = hashlib.sha256(raw).hexdigest()
password = args[1]
password = m.group(2)
password = creds.Password
password = form.password1.data
password2 = cleaned_data.get("password2")
password: Mapped[str] = mapped_column(String(128))
password: req.body?.password ?? '',
password: process.env.DB_PASSWORD!,
password: [null, Validators.required],
password: /^(?=.*[A-Z]).{8,}$/,
password = var.db_password
password = random_password.db.result
password: !Ref DBPassword
password: $(DB_PASSWORD)
password=$(openssl rand -base64 32)
password := os.Getenv("DB_PASSWORD")
Password string `json:"password" validate:"min=8"`
password: Option<String>,
password VARCHAR(255) NOT NULL,
let password = &args[2];
{password:e.password,token:t.token}
token: z.string()
password = raw_password2
api_key = API_KEY_V2
  password: hashedPw
  secret: Base64String;
  secretKey: postgres-password
password: 'required|min:8|confirmed',
INVALID_PASSWORD = "auth/wrong-password"
BOS_TOKEN = "bos"
password: argon2id
client.connect("broker", "client42")
names = ["key", "password", "re$read"]
{"author": {"id": "MDQ6VXNlcjEyMzQ1Njc="}}
token = lexer.next_token()
secret = pyotp.random_base32()
secretName: tls-cert-2024
secretKeyRef:⏎  name: db-creds-v2⏎  key: password
kind: ConfigMap⏎data:⏎  release: build2024x⏎---⏎kind: Secret
kubectl get secret db-creds-v2 -o yaml
kubectl create secret tls web-tls2 --cert=tls.crt --key=tls.key
kubectl create secret generic db --from-file=./password.txt
gh secret set API_KEY --body "$API_KEY"
gh secret set DEPLOY_KEY < id_ed25519
echo "$TOKEN" | docker login --password-stdin
echo "hello world" | base64
echo aGVsbG8gd29ybGQgYWdhaW4= | base64 -d
aws secretsmanager get-secret-value --secret-id prod/db2
docker run -u 1000 -p 127.0.0.1:8080:80 app
smtp.login(user, password)
login("ann", "password")
socket.connect(("db1.example.org", 5432))
sqlite3.connect("app2024.db")
authenticate("oauth2", "google")
page.fill('#password', password)
fields = ("username", "password", "password2")
user.get("password", "")
INSERT INTO users (name, password) VALUES (?, ?)
INSERT INTO users (name, password) VALUES ($1, $2)
ALTER USER app PASSWORD '${DB_PASSWORD}';
| Field | Type |⏎|---|---|⏎| password | varchar(255) |⏎| token | uuid4 |
| Model | Token |⏎|---|---|⏎| small | 128k |
The password is hashed with Argon2id.
The password must be 8-64 characters.
Hash the password with bcrypt (cost=12) or PBKDF2-HMAC-SHA256.
The password is stored in config/db2.yml
The password reset is in UserServiceV2.
The password check moved to auth.py:142
Fixed the password bug in a1b2c3d4e5
The token is valid for 3600s.
The token is RS256-signed.
The key is user:1234:profile
Send the password to ann42@example.org
Log in with OAuth2 / SAML2
login at https://app.example:8443/login
the login page and dashboard2 work
GPIO pin is 1234
src/a.py:1234:def:main:x
Enter password:⏎ERROR 1045 (28000)
http://localhost:8080/users/ann@example.org
[http://localhost:3000](http://localhost:3000),ann@example.org
""")


@pytest.mark.parametrize("text", ORDINARY)
def test_code_and_prose_stay(text):
    assert redact(text) == text


def test_lines_that_were_written_to_look_like_secrets_stay():
    lines = cases(Path(__file__).with_name("lookalikes.txt").read_text(encoding="utf-8"))
    assert [line for line in lines if redact(line) != line] == []
