"""`query_ledger` and `evidence://schema`, through the real server."""

import json

import pytest

from ledger.query import reference
from tests.support.processes import call, client, refusal

pytestmark = pytest.mark.anyio

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "


async def test_a_client_can_learn_the_names_and_find_its_own_checkpoint(repo):
    async with client() as session:
        tool = next(t for t in (await session.list_tools()).tools if t.name == "query_ledger")
        schema = await session.read_resource("evidence://schema")
        taken = await call(session, "checkpoint", root=str(repo))
        sql = "SELECT checkpoint_id, count(*) AS files FROM checkpoint_files GROUP BY 1"
        answer = await session.call_tool("query_ledger", {"sql": sql})
        refused = await refusal(session, "query_ledger", sql="DELETE FROM checkpoints")

    assert all(name in tool.description for name in (*reference.MAIN, *reference.FURTHER))
    assert len(tool.description) < 2000
    assert schema.contents[0].text == reference.markdown()
    assert answer.structured_content == {
        "columns": ["checkpoint_id", "files"],
        "rows": [[taken["checkpointId"], 3]],
        "truncated": False,
    }
    assert json.loads(answer.content[0].text) == answer.structured_content
    assert refused.startswith("QUERY_REFUSED: ")


async def test_answers_stay_small_and_say_what_was_cut():
    long = "replace(hex(zeroblob(50000)), '0', '😀')"
    async with client() as session:
        many = await call(session, "query_ledger", sql=ENDLESS + "SELECT i FROM n")
        bulky = await call(session, "query_ledger", sql=ENDLESS + "SELECT i, zeroblob(99) FROM n")
        clipped = await call(session, "query_ledger", sql=f"SELECT {long}, {long}, 7")
        wide = await refusal(session, "query_ledger", sql="SELECT " + ", ".join(["1e100"] * 1900))

    assert many["rows"] == [[i + 1] for i in range(1000)]
    assert [row[0] for row in bulky["rows"]] == [i + 1 for i in range(len(bulky["rows"]))]
    assert f"first {len(bulky['rows'])} rows" in bulky["truncatedReason"]
    assert clipped["rows"] == [["😀" * 400 + "…"] * 2 + [7]]
    assert "Long values are cut" in clipped["truncatedReason"]
    assert [many["truncated"], bulky["truncated"], clipped["truncated"]] == [True] * 3
    assert wide.startswith("QUERY_TOO_LARGE: ")
