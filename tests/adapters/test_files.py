"""Files reach a model as parts of their own, or else are named. None is fetched."""

import asyncio
from base64 import b64encode
from dataclasses import replace
from typing import Any

import pytest
from pydantic import BaseModel, Field, create_model
from pydantic_ai import AudioUrl, BinaryContent, DocumentUrl, ImageUrl
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

import bt_exec as bt
from bt_exec.adapters import ModelReasoner
from tests.adapters.apis import STREAMS, TALK, ask, sse
from tests.adapters.rig import (
    chat_server,
    error,
    execute,
    model_on,
    prompt_on,
    says,
    with_tree,
)
from tests.chats.desk import Wrote, desk

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")
on_each_api = pytest.mark.parametrize(("model", "events"), STREAMS.values(), ids=STREAMS)

FINE, THREE = says("Fine."), says({"count": 3})
PHOTO = bt.File(media_type="image/png", data=b"\x89PNG\xff\xfe\xfb", name="dent.png")
PDF = bt.File(media_type="application/pdf", data=b"%PDF-1.7\xff")


class Claim(BaseModel):
    proof: Any = Field(serialization_alias="evidence")


def encoded(file):
    return b64encode(file.data).decode()


def shown(*files):
    return [bt.Message("user", "Look", files)]


def images(body):
    lists = [each["content"] for each in body["messages"] if isinstance(each["content"], list)]
    urls = [part["image_url"]["url"] for parts in lists for part in parts if "image_url" in part]
    return [url.removeprefix("data:image/png;base64,") for url in urls]


def texts(data):
    """All that a request gives as text."""
    if isinstance(data, list):
        return "".join(map(texts, data))
    if not isinstance(data, dict):
        return data or ""
    return "".join(texts(data.get(key)) for key in ("messages", "input", "content", "text"))


@pytest.mark.parametrize("photo", [PHOTO, BinaryContent(PHOTO.data, media_type="image/png")])
def test_an_image_in_a_case_is_not_sent_as_base64_text(tmp_path, photo):
    unit, case = bt.Unit("test"), create_model("Case", photo=type(photo))
    with chat_server(THREE) as server:
        judge = prompt_on(unit, model_on(server), takes=case)
        node = bt.Ask(judge, lambda: case(photo=photo), into="verdict")
        [run] = execute(with_tree(unit, node), tmp_path).runs()
    body = server.posts[0].body
    assert (run.status, images(body)) == ("succeeded", [encoded(PHOTO)])
    assert encoded(PHOTO)[:5] not in texts(body)


def test_a_file_is_found_at_any_depth_and_its_place_is_marked():
    class Scan(bt.File):
        page: int

    proof = {"a": [(1, Scan(page=2, **dict(PHOTO)))], "b": {"media_type": "a/b", "data": "text"}}
    _, body = ask(FINE, case=Claim(proof=proof), history=[])
    assert images(body) == [encoded(PHOTO)]
    assert texts(body) == (
        'Help.{"evidence":{"a":[[1,{"file":1,"media_type":"image/png","name":"dent.png","page":2}]]'
        ',"b":{"media_type":"a/b","data":"text"}}}\n\nFile 1 (dent.png, image/png):'
    )


@on_each_api
def test_a_messages_files_are_parts_on_each_api(model, events):
    notes = bt.File(media_type="text/csv; charset=utf-8", data="a,é".encode())
    _, body = ask(sse(events("So.")), model, history=shown(PHOTO, PDF, notes), stream=[].append)
    for file in (PHOTO, PDF):
        assert (encoded(file) in str(body), encoded(file) in texts(body)) == (True, False)
    assert "File 3 (text/csv):\na,é" in texts(body)


@on_each_api
def test_a_url_is_passed_on_or_named_and_never_fetched(model, events):
    fetched = []
    with chat_server(FINE) as web:
        handler = {"do_GET": lambda request: fetched.append(request.path)}
        web.RequestHandlerClass = type("Web", (web.RequestHandlerClass,), handler)
        kinds = {"a.png": ImageUrl, "a.pdf": DocumentUrl, "a.txt": DocumentUrl, "a.mp3": AudioUrl}
        links = [kind(f"{web.url}/{n}", force_download="allow-local") for n, kind in kinds.items()]
        _, body = ask(sse(events("So.")), model, case=Claim(proof=links), stream=[].append)
    assert fetched == []
    assert f"url': '{web.url}/a.png'" in str(body)
    assert "a.txt, text/plain) is not shown" in texts(body)


def test_a_url_goes_to_no_api_that_is_not_known_to_fetch_it_itself():
    model = ModelReasoner(FunctionModel(lambda *_: ModelResponse([TextPart("So.")])))
    case = Claim(proof=ImageUrl("https://shop.example/a.png"))
    with pytest.raises(bt.Refused, match="cannot take a file of the case"):
        asyncio.run(model(replace(TALK, case=case, history=[])))


@pytest.mark.parametrize(
    "file",
    [
        bt.File(media_type="application/zip", data=b"PK", name="a.zip"),
        bt.File(media_type="image/heic", data=b"x"),
        bt.File(media_type="image/png", data=b""),
        bt.File(media_type="text/plain", data=b"\x80"),
        ImageUrl("ftp://shop.example/a.png"),
    ],
)
def test_a_file_that_cannot_be_taken_fails_a_question_and_is_named_in_a_chat(file):
    with pytest.raises(bt.Refused, match=f"cannot take a file of the case .*{file.media_type}"):
        ask(FINE, case=Claim(proof=file), history=[])
    _, body = ask(FINE, history=shown(file))
    assert texts(body).endswith(f"{file.media_type}) is not shown, as you cannot take it.")


@pytest.mark.parametrize("refusal", [error(400), error(500, "image input is not supported")])
def test_a_file_that_the_server_turns_away_does_not_wedge_a_chat(tmp_path, refusal):
    broken = PHOTO.model_copy(update={"data": b"broken"})

    def answer():
        return refusal if encoded(broken) in images(server.posts[-1].body) else FINE

    with chat_server(answer) as server:
        it = desk(model_on(server))
        execute(it.unit, tmp_path, *(Wrote(text="a", photo=p) for p in (PHOTO, broken, None)))
    assert it.said == ["Fine."] * 3
    assert [len(images(post.body)) for post in server.posts] == [1, 2, 1, 1]
    assert "is not shown" in texts(server.posts[-1].body)


@pytest.mark.parametrize(
    ("failures", "counts"), [([error(500)], [1, 1, 1]), ([error(400)] * 2, [1, 0, 1, 1])]
)
def test_a_file_is_not_blamed_for_another_failure(tmp_path, failures, counts):
    with chat_server(*failures, FINE) as server:
        execute(
            desk(model_on(server)).unit, tmp_path, Wrote(text="a", photo=PHOTO), Wrote(text="b")
        )
    assert [len(images(post.body)) for post in server.posts] == counts


def test_a_question_is_not_answered_without_the_file_that_was_turned_away():
    with pytest.raises(bt.Refused, match="HTTP 400"):
        ask(error(400), case=Claim(proof=PHOTO), history=[])


def test_a_tools_file_is_never_base64_text(tmp_path):
    unit, photo = bt.Unit("test"), bt.File(media_type="image/png", data=b"\xff" * 30_000)

    @unit.tool(effect="none")
    def snap() -> list[bt.File]:
        return [photo]

    with chat_server(says(None, ("snap", {})), THREE) as server:
        execute(
            with_tree(unit, bt.Agent(prompt_on(unit, model_on(server)), tools=[snap])), tmp_path
        )
    body = server.posts[1].body
    assert "////" not in texts(body)
    assert images(body) == [encoded(photo)]
