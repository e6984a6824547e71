import openai
import pytest


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=f"http://{server.address}/v1", api_key="none", max_retries=0) as client:
        yield client
