import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

import bt_exec as bt
from bt_exec.adapters import FolderKnowledge, MemoryKnowledge, Passage, SqliteKnowledge, search_tool
from tests.adapters.rig import Asked, execute, prompt_on, results, simulate, with_tree
from tests.executive.parts import sql

DOCUMENTS = {
    "refunds.md": "# Refunds\n\nDamaged goods are refunded.\n\n# Delays\n\nA late parcel earns 5%.",
    "shipping.txt": "Parcels leave the Café Zürich depot daily, and are NOT insured.",
    "zh.txt": "损坏的商品可以退款。",
    "zh2.txt": "款式不对请退回仓库。",
    "hi.txt": "धनवापसी नीति",
    "hours.txt": "We open at nine.",
}


def in_folder(folder, documents):
    for name, text in documents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return FolderKnowledge(folder)


def in_sqlite(folder, documents):
    SqliteKnowledge(folder / "index.db").update(documents)
    return SqliteKnowledge(folder / "index.db")


@pytest.fixture(scope="module", params=[lambda _, d: MemoryKnowledge(d), in_folder, in_sqlite])
def provider(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("knowledge"), DOCUMENTS)


def sources(provider, query, limit=5):
    return [passage.source for passage in provider.search(query, limit)]


def test_the_best_passage_comes_first_with_its_heading(provider):
    best, second = provider.search("my parcel was late", 5)
    assert best == Passage(source="refunds.md", text="# Delays\n\nA late parcel earns 5%.")
    assert second.source == "shipping.txt"
    assert provider.search("my parcel was late", 1) == [best]
    assert provider.search("my parcel was late", -1) == []


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("DAMAGE", ["refunds.md"]),
        ("zurich", ["shipping.txt"]),
        ("退款", ["zh.txt", "zh2.txt"]),
        ("नीति", ["hi.txt"]),
        ("giraffe", []),
        ("", []),
        ("NOT", ["shipping.txt"]),
        ("nine NOT nine", ["hours.txt", "shipping.txt"]),
        ("nin*", []),
        ('body: "nine', ["hours.txt"]),
        ("NEAR(nine", ["hours.txt"]),
        ("o'clock; -- %_ \0 \ud800 nine", ["hours.txt"]),
    ],
)
def test_a_query_is_only_its_words(provider, query, found):
    assert sources(provider, query) == found


def test_no_text_spoils_a_query():
    handbook, chance = MemoryKnowledge(DOCUMENTS), random.Random(1)
    operators = [*"\"'*^():+-{}, ", "AND", "OR", "NOT", "NEAR"]
    for _ in range(200):
        letters = [chr(chance.randrange(2 ** chance.randint(5, 20))) for _ in range(12)]
        before, after = ("".join(chance.choices(operators + letters, k=20)) for _ in range(2))
        query = f"{before} nine {after}"
        assert "hours.txt" in sources(handbook, query, 9), query


def test_a_huge_query_is_answered(provider):
    assert sources(provider, "nine " + " ".join(f"w{n}" for n in range(20_000))) == ["hours.txt"]


def test_threads_may_share_a_provider(provider):
    with ThreadPoolExecutor(4) as threads:
        found = [*threads.map(lambda _: sources(provider, "nine"), range(40))]
    assert found == [["hours.txt"]] * 40


def test_a_long_document_is_split_and_nothing_is_lost():
    words = [f"all w{n}" for n in range(900)]
    document = " ".join(words[:600]) + "\r\n\r\n" + "\n\n".join(words[600:])
    passages = MemoryKnowledge({"long": document}).search("all", 100)
    assert max(len(passage.text) for passage in passages) <= 1_002
    assert sorted(w for passage in passages for w in passage.text.split()) == sorted(
        document.split()
    )


def test_an_update_replaces_and_removes_and_others_see_it(tmp_path):
    reader = in_sqlite(tmp_path, {"a": "red", "b": "red"})
    SqliteKnowledge(tmp_path / "index.db").update({"a": "blue", "b": None})
    assert (sources(reader, "red"), sources(reader, "blue")) == ([], ["a"])


def test_an_update_that_fails_changes_nothing():
    knowledge = MemoryKnowledge({"a": "red"})
    with pytest.raises(bt.Error, match="document 'b'"):
        knowledge.update({"a": "blue", "b": b"bytes"})
    assert sources(knowledge, "red") == ["a"]


def test_a_file_of_another_kind_is_refused_untouched(tmp_path):
    sql(tmp_path / "other.db", "CREATE TABLE mine (x)")
    (tmp_path / "notes").write_text("my notes, which are no database")
    for path in (tmp_path / "other.db", tmp_path / "notes"):
        before = path.read_bytes()
        with pytest.raises(bt.StoreError, match=path.name):
            SqliteKnowledge(path)
        assert path.read_bytes() == before


def test_a_folder_is_searched_as_it_is_now(tmp_path):
    folder = in_folder(tmp_path / "kb", {"a.md": "red", "deep/b.md": "red"})
    assert sources(folder, "red") == ["a.md", "deep/b.md"]
    (tmp_path / "kb/a.md").write_text("blue")
    (tmp_path / "kb/deep/b.md").unlink()
    (tmp_path / "kb/c.TXT").write_text("red", encoding="utf-16")
    (tmp_path / "kb/d.txt").write_text("red café", encoding="latin-1")
    assert (sources(folder, "red"), sources(folder, "blue")) == (["c.TXT", "d.txt"], ["a.md"])
    shutil.rmtree(tmp_path / "kb")
    with pytest.raises(bt.Error, match=r"cannot read .*kb"):
        folder.search("red")
    with pytest.raises(bt.DefinitionError, match="there is no folder"):
        FolderKnowledge(tmp_path / "kb")


def test_a_folder_leaves_out_hidden_files_and_what_lies_outside(tmp_path):
    names = ["kb/a.md", "kb/.b.md", "kb/.git/c.md", "kb/d.py", "outside/e.md"]
    in_folder(tmp_path, dict.fromkeys(names, "red"))
    (tmp_path / "kb/e.md").symlink_to(tmp_path / "outside/e.md")
    (tmp_path / "kb/more").symlink_to(tmp_path / "outside")
    (tmp_path / "kb/broken.md").symlink_to(tmp_path / "nothing")
    assert sources(FolderKnowledge(tmp_path / "kb"), "red") == ["a.md"]


class Found(BaseModel):
    query: str
    passages: list[Passage] = []


def searching(provider, **terms):
    unit = bt.Unit("test")
    return with_tree(unit, bt.Act(search_tool(unit, provider, **terms), into="passages"), Found)


def test_what_was_retrieved_is_recorded_and_outlives_the_documents(tmp_path):
    unit = searching(in_folder(tmp_path / "kb", DOCUMENTS))
    records = execute(unit, tmp_path, Asked(query="nine"))
    shutil.rmtree(tmp_path / "kb")
    assert results(records, "search") == [[{"source": "hours.txt", "text": "We open at nine."}]]
    assert bt.check_replay(unit, records).difference is None


def test_a_large_retrieval_is_kept_whole(tmp_path):
    documents = dict.fromkeys("abcde", "red " * 240)
    records = execute(searching(MemoryKnowledge(documents)), tmp_path, Asked(query="red"))
    [result] = results(records, "search")
    assert [row["source"] for row in records.artifact(result["artifact"])] == [*"abcde"]


def test_a_provider_of_ones_own_may_be_async_and_is_held_to_the_limit(tmp_path):
    class Echo:
        async def search(self, query, limit):
            return [Passage(source=str(n), text=query) for n in range(9)]

    [found] = results(execute(searching(Echo(), limit=2), tmp_path), "search")
    assert [row["source"] for row in found] == ["0", "1"]


def test_a_read_only_agent_can_search_in_the_simulator():
    unit = bt.Unit("test")
    search = search_tool(unit, MemoryKnowledge(DOCUMENTS), name="policy")
    script = bt.Scripted(
        bt.Use(search, {"query": "parcel"}), lambda p: {"count": len(p.history[0].result)}
    )
    agent = bt.Agent(prompt_on(unit, script), tools=[search], into="verdict")
    assert results(simulate(with_tree(unit, agent)), "count")[-1] == {"count": 2}


@pytest.mark.parametrize(("provider", "limit"), [({"a": "b"}, 5), (MemoryKnowledge(), 0)])
def test_a_wrong_search_tool_is_refused(provider, limit):
    with pytest.raises(bt.DefinitionError, match="tool search"):
        search_tool(bt.Unit("test"), provider, limit=limit)
