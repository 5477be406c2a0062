import pytest
from starlette.testclient import TestClient

from work_memory.demo.build import demo_service
from work_memory.web.app import build_app
from work_memory.web.auth import Keys


@pytest.fixture
def keys():
    return Keys("the-token")


@pytest.fixture
def demo():
    with demo_service() as service:
        yield service


@pytest.fixture
def visit(keys):
    """Makes a client of a service's page, which by default has opened the link."""

    def client_of(service, *, token=keys.token):
        client = TestClient(build_app(service, keys), base_url="http://127.0.0.1:8737")
        if token:
            client.get("/static/icon.svg", params={"token": token})
        return client

    return client_of
