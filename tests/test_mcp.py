import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mcp import Client, StdioServerParameters

from planopt.store import Store
from planopt.store.records import Winner
from tests.conftest import PLANOPT
from tests.shop import GOOD_PATCH, SLOW


def test_an_agents_session_ends_in_a_stored_winner(shop):
    async def session():
        words = [*PLANOPT[1:], "mcp", "--data", str(shop)]
        async with Client(
            StdioServerParameters(command=PLANOPT[0], args=words, cwd=Path.cwd())
        ) as client:

            async def call(tool, **arguments):
                return await client.call_tool(tool, {"sql": SLOW} | arguments)

            assert {t.name for t in (await client.list_tools()).tools} == {
                "show",
                "try",
                "tune",
                "export",
            }
            assert "# Plan" in (await call("show")).content[0].text
            refused = await call("show", sql="DROP TABLE shops")
            assert refused.is_error and "read-only" in refused.content[0].text
            wrong = await call("try", patch=[{"op": "remove", "path": "/nodes/shops/where"}])
            assert wrong.structured_content["verdicts"][0]["verdict"] == "wrong"
            assert (await call("try", patch=GOOD_PATCH)).structured_content["verdicts"][0]["stored"]
            assert (await call("tune", budget_seconds=1)).structured_content["status"] == "tuned"
            assert "SELECT" in (await call("export")).content[0].text

            rewrite = await call("try", rewrite=SLOW.replace("< 2", "<= 2"))
            assert "counterexample" in rewrite.structured_content["verdicts"][0]["detail"]

            heard = asyncio.Event()

            async def progress(seconds, total, message):
                heard.set()

            endless = "SELECT sum(a.sale_id * b.buyer % 7) FROM sales a, sales b, shops"
            tuning = asyncio.create_task(
                client.call_tool("tune", {"sql": endless}, progress_callback=progress)
            )
            await asyncio.wait_for(heard.wait(), 60)
            tuning.cancel()
            assert "# Plan" in (await asyncio.wait_for(call("show"), 60)).content[0].text

    with ThreadPoolExecutor() as pool:  # The browser tests leave a loop running in this thread.
        pool.submit(asyncio.run, session()).result()
    assert Store("planopt.db").count(Winner) == 1
