"""Estimates: the list price of calls whose recorded cost is 0."""

import json
import random
import subprocess
import sys
from datetime import UTC, datetime

import genai_prices
import pytest
from pytest import approx

SONNET = "anthropic/claude-sonnet-4-5"


def list_price(model, time, given, output, reasoning, read, write):
    usage = genai_prices.Usage(
        input_tokens=given + read + write,
        output_tokens=output + reasoning,
        cache_read_tokens=read,
        cache_write_tokens=write,
    )
    provider, name = model.split("/", 1)
    when = datetime.fromtimestamp(time / 1000, UTC)
    found = genai_prices.calc_price(usage, name, provider_id=provider, genai_request_timestamp=when)
    return float(found.total_price)


def test_an_estimate_stands_beside_the_cost_and_never_in_it(home, writer, spent):
    session = writer.session()
    writer.reply(session, **spent(0.5, 100_000, 0, model=SONNET))
    writer.reply(session, **spent(0, 100_000, 0, model=SONNET))

    total = home.json("usage")["total"]
    assert (total["cost"], total["estimate"]) == (0.5, approx(0.3))
    heading, row, _ = home.run("usage").stdout.splitlines()
    assert heading.endswith("COST  ESTIMATE")
    assert row.endswith("$0.50    ~$0.30  ████████░░░░")


def test_estimates_equal_the_price_of_each_call_at_its_time_and_size(writer, history, spent):
    rng = random.Random(1)
    models = [SONNET, "anthropic/claude-opus-4-6", "openai/o3", "google/gemini-2.5-pro"]
    models.append("deepseek/deepseek-chat")  # Its price depends on the time of day.
    expected = dict.fromkeys([*models, "openrouter/anthropic/claude-sonnet-4.5"], 0.0)
    writer.now = 1_735_000_000_000
    session = writer.session()
    with writer.db:
        for _ in range(300):
            writer.now += rng.choice([0, 0, rng.randrange(20 * 86_400_000)])
            model, counts = rng.choice(list(expected)), [rng.randrange(150_000) for _ in range(5)]
            writer.reply(session, **spent(0, *counts, model=model))
            expected[model] += list_price(model, writer.now, *counts)

    assert {row.key: row.estimate for row in history.usage("model").rows} == approx(expected)
    for by in ("agent", "month"):
        assert history.usage(by).total.estimate == approx(sum(expected.values()))


def test_a_span_that_cuts_through_a_session_estimates_only_its_calls(writer, history, spent):
    session = writer.session()
    writer.reply(session, **spent(0, 100_000, 0, model=SONNET))
    between = datetime.fromtimestamp(writer.tick() / 1000, UTC)
    writer.reply(session, **spent(0, 10_000, 0, model=SONNET))
    assert history.usage(since=between).total.estimate == approx(0.03)


def test_a_subscription_is_priced_as_the_models_maker_prices_it(writer, history, spent):
    writer.reply(writer.session(), **spent(0, 100_000, 0, model="my-plan/claude-sonnet-4-5"))
    assert history.usage().total.estimate == approx(0.3)


@pytest.mark.parametrize("model", ["ollama/deepseek-r1", "demo/unheard-of", "opencode/gpt-5-free"])
def test_local_free_and_unknown_models_have_no_estimate(home, writer, spent, model):
    writer.reply(writer.session(), **spent(0, model=model))
    done = home.run("usage")
    assert "ESTIMATE" not in done.stdout
    assert "no price is known, for 1 call." in done.stderr


def test_prices_are_loaded_once_for_a_model_and_never_from_the_network(home, writer, spent):
    program = """if True:
        import sys
        network = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
        sys.addaudithook(lambda event, _: event in network and print(event))
        from opencode_introspect import History
        print(History.open().usage().total.estimate, "genai_prices" in sys.modules)"""
    session = writer.session()

    def after_another_call():
        writer.now += 86_400_000
        writer.reply(session, **spent(0, 100_000, 0, model=SONNET))
        return subprocess.check_output([sys.executable, "-c", program], env=home.env, text=True)

    assert after_another_call() == "0.3 True\n"
    assert after_another_call() == "0.6 False\n"


def test_estimates_follow_an_upgrade_of_the_price_list(home, writer, spent):
    writer.reply(writer.session(), **spent(0, 100_000, 0, model=SONNET))
    home.run("sync")
    home.index.with_name("prices.json").write_text(json.dumps({SONNET: ["older", []]}))
    with home.connect(home.index) as index:
        index.execute("UPDATE model_calls SET estimate = 9")
        index.execute("UPDATE reconciled SET price_list = 'older'")
    assert home.json("usage")["total"]["estimate"] == approx(0.3)
    assert home.json("list")[0]["estimate"] == approx(0.3)


@pytest.mark.parametrize("model", ["openai/gpt-5.5", "anthropic/claude-opus-4-8"])
def test_the_fast_mode_of_a_model_costs_more(writer, history, spent, model):
    for name in (model, f"{model}-fast"):
        writer.reply(writer.session(), **spent(0, 100_000, 0, model=name))
    estimates = {row.key: row.estimate for row in history.usage("model").rows}
    assert estimates[f"{model}-fast"] >= 2 * estimates[model] > 0
