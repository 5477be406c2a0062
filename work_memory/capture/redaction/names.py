"""What the name of a variable, field, option or column says about its value."""

import re
from functools import lru_cache

PASSWORD_WORDS = (
    "pass(?:word|wd|phrase|code|wort)|kennwort|wachtwoord|contrase(?:ñ|n)a|senha|mot de passe|\\bmdp|has(?:ł|l)o|heslo"
    "|l(?:ö|o)senord|salasana|adgangskode|passord|jelszó|(?:ş|Ş)ifre|parola|kata sandi|mật khẩu|(?:п|П)ароль|密码|密碼"
    "|口令|パスワード|비밀번호"
)
"""A pattern for the word "password" in common languages."""
SECRET_WORDS = r"(?i)pass(?:word|wd|phrase)?|pwd|secret|token|key|credential"
MADE_UP = r"(?:my_?)?(?:[Ss]uper|[Tt]op|[Vv]ery)_?[Ss]ecret"
"""A pattern for how people begin a secret that would otherwise pass for a name."""

_STAGE = r"(?i)(?:[_ ]?\d{1,2}|[_.-](?:prod|production|dev|staging|test|live|old|new|value|b64|base64|data|plain))$"
_OTHER = r"""(?xi) (?:by|com|sur|tres)pass$ | (?:mon|hot|tur|don)key$ | ^oldpwd$ | (?:public|publishable)[_\ -]?key$
    | (?<![a-z])(?:has|is|use|show|require|ask|no)[_-]?(?:password|secret)$ | existing_?secret$ | pull_?secret$
    | (?<![a-z]) (?: first|second|third|last|final|next|single|one|two|multi|low|high|band|render|shadow|depth|compute
                   | forward|backward|opt|compiler|num|max|boarding|season|battle ) [_-]? pass$"""
_TELLING = rf"""(?xi)
    (?: {PASSWORD_WORDS.replace(" ", "[ _]")} | (?-i:(?<!^)PWD|[pP]wd) | secret (?:_key_base|string)? | (?<![a-z])psk
      | (?:api|access|secret|private|auth|bot|refresh|bearer|master|encryption|signing|unseal|preshared)
        [_.\ -]? (?:key|token)
      | (?:db|user|admin|smtp|mail|root|sql|require|store|key|ssh|ftp|bind) [_.-]? (?:pass|pw)
      | (?-i:_(?:TOKEN|PASS|PW)) )$
"""
_ABOUT = r"""(?xi)
    (?<![a-z])
    (?:forgot|confirm|reset|change|update|enter|invalid|weak|wrong|missing|bad|expired|incorrect|err|error|label)
    [_-]? (?:password|token|secret|api_?key)$ | (?:^|_)(?:[be]o[sf]|pad|unk|sep|cls|mask|csrf|start|end|stop)_token$
"""
_VOCABULARY = "password|passwd|pwd?|secret|token|key|hash(?:ed)?|input|field|string|value|text|bytes|type|param|data"
_VAGUE = r"(?i)(?:token|key|auth|cred(?:ential)?s?|pass|pwd|(?<![a-z])pw|secret_id|(?-i:_PAT|_SALT))$"


def is_telling(name: str) -> bool:
    """Whether whatever has this name is a secret, as with `db_password`."""
    return _matches(_TELLING, name)


def is_vague(name: str) -> bool:
    """Whether it may be a secret's name, though most things called `key` or `token` are something else."""
    return _matches(_VAGUE, name) and not is_telling(name)


def is_about_a_secret(name: str) -> bool:
    """Whether it is as likely to name a message, a route or a parser's token: `INVALID_PASSWORD`, `EOS_TOKEN`."""
    return bool(re.search(_ABOUT, name))


def is_variable(text: str, numbered: bool) -> bool:
    """Whether a value is a name in a programmer's words, as `hashedPw` is or, with `numbered`, `apiKeyV2`."""
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)]
    is_name = re.fullmatch(r"[A-Za-z_]+" + (r"(?:\d(?:[A-Z_][A-Za-z_]+)?)?" if numbered else ""), text)
    if not is_name or len(words) < 2 or words[0] in ("my", "super", "top", "very"):
        return False
    return any(re.fullmatch(_VOCABULARY, word) for word in words) and sum(len(word) < 3 for word in words) < 2


def names_a_secret(text: str) -> bool:
    """Whether a value is the name of a variable that holds a secret: `newPassword`, `access_token`."""
    is_name = re.fullmatch(r"[A-Za-z_]*(?:_|[a-z](?=[A-Z]))(?i:password|passwd|pass|pwd|secret|token|key|hash)", text)
    return bool(is_name) and not re.match(MADE_UP, text)


@lru_cache(maxsize=2048)
def _matches(pattern: str, name: str) -> bool:
    name = re.sub(_STAGE, "", name[-40:])
    return bool(re.search(pattern, name)) and not re.search(_OTHER, name)
