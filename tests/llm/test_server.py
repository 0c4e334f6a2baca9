import http.client
import json
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

import treadle
from tests.conftest import open_device

CHAT = [{"role": "user", "content": "Hello"}]
ENDLESS = {"prompt": "a", "max_tokens": 60_000, "ignore_eos": True}


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def model(small, request):
    folder = small(max_position_embeddings=65536)
    return treadle.LanguageModel(folder, open_device(request.param), dtype="float32", batch=8, cache_tokens=65536)


@pytest.fixture(scope="module")
def server(model):
    with treadle.Server(model, port=0, name="me/tiny", api_key="secret") as server:
        yield server


@pytest.fixture
def client(server):
    with openai.OpenAI(base_url=f"http://127.0.0.1:{server.port}/v1", api_key="secret", max_retries=0) as client:
        yield client


def send(port, body=None, path="/v1/completions", key="secret"):
    """The response, whose body has not been read. Closing it hangs up."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    encoded = json.dumps(body) if isinstance(body, dict) else body
    connection.request("GET" if body is None else "POST", path, encoded, {"Authorization": f"Bearer {key}"})
    return connection.getresponse()


def assert_refused(response, status, message=""):
    error = json.load(response)["error"]
    assert response.status == status and error.keys() == {"message", "type", "param", "code"}
    assert message in error["message"]


def metrics(port):
    page = send(port, path="/metrics").read().decode()
    return {name: int(value) for name, value in re.findall(r"^treadle_(\S+) (\d+)$", page, re.MULTILINE)}


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_chats(client, model):
    wanted, request = model.generate(CHAT, max_tokens=20, logprobs=2), {"model": "me/tiny", "max_completion_tokens": 20}
    reply = client.chat.completions.create(messages=CHAT, logprobs=True, top_logprobs=2, **request)
    (choice,) = reply.choices
    assert (choice.message.role, choice.message.content, choice.finish_reason) == ("assistant", wanted.text, "length")
    assert (reply.usage.prompt_tokens, reply.usage.completion_tokens) == (len(model.tokenizer.encode_chat(CHAT)), 20)
    for entry, token, score in zip(choice.logprobs.content, wanted.tokens, wanted.scores, strict=True):
        assert bytes(entry.bytes) == model.tokenizer.bytes_of(token)
        assert [top.logprob for top in entry.top_logprobs] == pytest.approx(list(score.likeliest.values()), abs=1e-4)

    parts = [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}]
    *chunks, last = client.chat.completions.create(
        messages=parts, stream=True, stream_options={"include_usage": True}, **request
    )
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == wanted.text
    assert chunks[0].choices[0].delta.role == "assistant" and chunks[-1].choices[0].finish_reason == "length"
    assert last.choices == [] and last.usage == reply.usage


def test_completions(client, model):
    request = {"model": "me/tiny", "prompt": ["One", "Two"], "n": 2, "temperature": 1, "seed": 5, "logprobs": 1}
    wanted = [
        model.generate(prompt, max_tokens=16, temperature=1, seed=seed) for prompt in ("One", "Two") for seed in (5, 6)
    ]
    reply = client.completions.create(**request)
    assert [choice.text for choice in reply.choices] == [answer.text for answer in wanted]
    assert reply.usage.total_tokens == 6 + sum(len(answer.tokens) for answer in wanted)
    assert len(reply.choices[0].logprobs.token_logprobs) == len(wanted[0].tokens)
    streamed = [""] * 4
    for chunk in client.completions.create(stream=True, **request):
        streamed[chunk.choices[0].index] += chunk.choices[0].text
    assert streamed == [answer.text for answer in wanted]
    assert (
        client.completions.create(model="me/tiny", prompt=[1, 2]).choices[0].text
        == model.generate([1, 2], max_tokens=16).text
    )


def test_models_keys_and_routes(client, server, model):
    assert [card.id for card in client.models.list()] == [client.models.retrieve("me/tiny").id] == ["me/tiny"]
    with pytest.raises(openai.NotFoundError):
        client.completions.create(model="another", prompt="a")
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()
    assert_refused(send(server.port, path="/metrics", key=""), 401)
    assert send(server.port, path="/health", key="").status == 200
    assert_refused(send(server.port, path="/nowhere"), 404)
    assert_refused(send(server.port), 405)
    assert_refused(send(server.port, b" " * (9 << 20)), 413)
    with pytest.raises(treadle.InvalidArgument, match="in use"):
        treadle.Server(model, port=server.port)


BAD_REQUESTS = [
    (b'{"prompt": "\xff', "JSON object"),
    (b"[" * 10_000, "JSON object"),
    ({"prompt": "a" * 70_000}, "context holds 65536"),
    ({"prompt": [[1], None]}, "prompt"),
    ({"prompt": "a", "temperature": "hot"}, "temperature"),
    ({"prompt": "a", "n": 100}, "at most 72 answers"),
    ({"prompt": "a", "echo": True}, "echo"),
    ({}, "prompt is missing"),
]


def test_a_crowd(server, model):
    def visit(number):
        prompt = f"Client {number} " * (1 + number % 7)
        if number % 4 == 0:
            body, message = BAD_REQUESTS[number // 4 % len(BAD_REQUESTS)]
            assert_refused(send(server.port, body), 400, message)
        elif number % 4 == 1:
            send(server.port, ENDLESS | {"stream": number % 8 == 1}).close()
        else:
            return prompt, json.load(send(server.port, {"prompt": prompt, "max_tokens": 40}))["choices"][0]["text"]
        return None

    with ThreadPoolExecutor(64) as pool:
        answers = dict(filter(None, pool.map(visit, range(64))))
    wait_until(lambda: metrics(server.port)["cache_pages_in_use"] == 0)
    now = metrics(server.port)
    assert now["generations_running"] == now["generations_waiting"] == 0
    assert now['responses_total{status="400"}'] >= 16 and now["generated_tokens_total"] < 60_000
    assert len(answers) == 32
    assert answers == {prompt: model.generate(prompt, max_tokens=40).text for prompt in answers}


def test_a_full_queue(model):
    with treadle.Server(model, port=0, queue=1) as server:
        with send(server.port, ENDLESS | {"n": 9}):
            assert_refused(send(server.port, {"prompt": "a"}), 429)
            assert metrics(server.port)["generations_waiting"] == 1
        wait_until(lambda: send(server.port, {"prompt": "a"}).status == 200)


def test_sigterm_drains(small, build):
    command = [
        build / "bin/treadle",
        "serve",
        small(max_position_embeddings=8192),
        "-d",
        "cpu",
        "--port",
        "0",
        "--json",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            port = int(re.fullmatch(r"http://127.0.0.1:(\d+)/v1", json.loads(process.stdout.readline())["url"])[1])
            response = send(port, ENDLESS | {"max_tokens": 8000})
            process.send_signal(signal.SIGTERM)
            wait_until(lambda: send(port, path="/health").status == 503)
            assert_refused(send(port, {"prompt": "a"}), 503)
            assert json.load(response)["usage"]["completion_tokens"] == 8000
            assert process.wait(20) == 0
        finally:
            process.kill()
