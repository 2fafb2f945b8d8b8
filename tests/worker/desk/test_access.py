import pytest

from tests.worker.desk.rig import event
from tonewire.errors import TonewireError
from tonewire_worker.cli.settings import read_settings
from tonewire_worker.desk.web.access import read_token

TOKEN = "a token for the tests"


@pytest.mark.parametrize("flag", ["--host=0.0.0.0", "--host=::", "--allowed-host=desk.example.org"])
def test_any_address_but_loopback_needs_a_long_token(flag, monkeypatch):
    with pytest.raises(TonewireError, match="Give a token in TONEWIRE_DESK_TOKEN"):
        read_settings("desk", [flag])
    monkeypatch.setenv("TONEWIRE_DESK_TOKEN", "short")
    with pytest.raises(TonewireError, match="at least 16 characters"):
        read_token(read_settings("desk", [flag]))


def test_it_answers_only_to_its_own_names(make_desk):
    hosts = ["localhost:1", "127.0.0.1", "[::1]:80", "192.0.2.7", "desk.example.org", "localhost.example.org"]

    def answers(desk):
        return [desk.browser.get("/healthz", headers={"Host": host}).status_code for host in hosts]

    assert answers(make_desk()) == [200, 200, 200, 421, 421, 421]
    assert answers(make_desk(desk_token=TOKEN, desk_allowed_host="Desk.example.org")) == [200] * 5 + [421]


@pytest.mark.parametrize("origin", [None, "null", "http://example.org", "http://localhost:9999"])
def test_another_site_cannot_change_anything(desk, origin):
    desk.read(event("a"))
    form, headers = {"review": desk.handle("a"), "label": "positive"}, {"Origin": origin} if origin else {}
    for path in ("/correct", "/audit", "/upload"):
        assert desk.browser.post(path, data=form, headers=headers).status_code == 403
    assert desk.sent == []


def test_every_answer_has_a_strict_policy_and_is_not_kept(desk):
    for path in ("/", "/missing", "/reviews?last=x"):
        headers = desk.browser.get(path).headers
        policy = dict(rule.split(" ", 1) for rule in headers["Content-Security-Policy"].split("; "))
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
        assert set(policy.values()) == {"'none'", "'self'"} and headers["Cache-Control"] == "no-store"


def test_with_a_token_nothing_is_shown_before_signing_in(make_desk, tmp_path):
    (token_file := tmp_path / "token").write_text(TOKEN + "\n")
    desk = make_desk(desk_token_file=token_file)
    desk.read(event("a", "private words"))
    for rule in desk.browser.application.url_map.iter_rules():
        if rule.endpoint not in ("static", "health"):
            response = desk.browser.get(rule.rule) if "GET" in rule.methods else desk.post(rule.rule)
            assert response.status_code == 401 and "private" not in response.text, rule
    assert "That is not the token" in desk.post("/sign-in", token="é" * 20).text
    assert "private words" in desk.post("/sign-in", token=TOKEN, back="/reviews").text
    cookie = desk.browser.get_cookie("tonewire_desk")
    assert cookie.http_only and TOKEN not in cookie.value
    token_file.write_text(TOKEN.upper())
    desk.page("/reviews", 401)
    assert desk.browser.get(f"/reviews?q=x&token={TOKEN.upper()}").location == "/reviews?q=x"
    token_file.unlink()
    assert "private" not in desk.page("/reviews", 503)
