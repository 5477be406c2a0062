import random
import string

import pytest

from work_memory.capture.redaction.redactor import Redactor

redact = Redactor()

ALPHANUMERIC = string.ascii_letters + string.digits
WORDS = ["Summer", "Rain", "Tiger", "Blue", "Horse", "Coffee", "Winter", "Dragon", "Maple", "River", "Falcon"]
FORMS = [
    "password: §",
    "db:\n  password: §\n  port: 5432",
    "password = §",
    "Use password: § for staging",
    "Server=db;User Id=sa;Password=§;Encrypt=true",
    "DB_PASSWORD=§\nDB_HOST=db",
    "export DB_PASSWORD='§'",
    'DB_PASSWORD="§"',
    '{"user": "ann", "password": "§"}',
    'connect(password="§")',
    "postgres://app:§@db.internal:5432/app",
    'url = "mysql://root:§@db/app?ssl=true"',
    "tool --password '§' --verbose",
]


def generated(chance):
    signs = chance.choice([string.punctuation, string.punctuation, "!@#$%^&*", "()[]{}.$-_"])
    return "".join(chance.choices(ALPHANUMERIC + signs, k=chance.randint(8, 32)))


def made_up(chance):
    first, second = chance.sample(WORDS, 2)
    sign, number = chance.choice(".-_!@#$%&*+/?:"), chance.choice([7, 42, 99, 123, 2024])
    forms = ["{0}{2}{1}{3}", "{0}{1}{3}{2}", "{0}{2}{3}", "{0}{3}{2}{1}", "{0}{2}{1}{3}!", "{0}({1}){3}", "{0}{1}{3}"]
    return chance.choice(forms).format(first, second, sign, number)


def is_stored(form, password):
    """Whether four characters in a row are left, of which at least two are letters or digits."""
    kept = redact(form.replace("§", password))
    parts = (password[start : start + 4] for start in range(len(password) - 3))
    return any(
        part in kept and part not in form + "[REDACTED:password]" and sum(map(str.isalnum, part)) > 1 for part in parts
    )


@pytest.mark.parametrize("make", [generated, made_up])
@pytest.mark.parametrize("form", FORMS)
def test_under_one_password_in_a_hundred_is_stored_even_in_part(form, make):
    chance = random.Random(form)
    stored = [password for password in (make(chance) for _ in range(1000)) if is_stored(form, password)]
    assert len(stored) < 10, stored
