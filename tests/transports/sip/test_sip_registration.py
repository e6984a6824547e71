import os
import signal
import socket
from functools import partial

import pytest
from waiting import eventually

from halfbeat import SettingError
from halfbeat.lab.bench.server_process import running_server
from halfbeat.lab.bench.sip.kamailio import PASSWORD, find_program, free_udp_port, running_kamailio
from halfbeat.lab.bench.sip.phone import SipPhone
from halfbeat.server.sip_port import claimed_for_sip
from halfbeat.settings import Settings

needs_kamailio = pytest.mark.skipif(not find_program("kamailio"), reason="needs Debian's kamailio")


@needs_kamailio
def test_it_registers_with_a_late_registrar_and_again_after_a_restart(trunk, monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setenv("SIP_PASSWORD", PASSWORD)
    port = free_udp_port()
    account = {"server": f"127.0.0.1:{port}", "user": "desk", "password_env": "SIP_PASSWORD", "allow": []}
    line = trunk(account | {"domain": "shop.example", "refresh_seconds": 1, "timeout_seconds": 120})

    def has_come_through(count):
        if line.admission.calls < count:
            with SipPhone(port) as phone:
                assert phone.invite_with_digest(PASSWORD).status_code in (200, 404)
        return line.admission.calls == count

    for count in (1, 2):
        with running_kamailio(port, least_expires=600):
            assert eventually(partial(has_come_through, count), 30)
    assert caplog.text.count("Registered as sip:desk@shop.example") == 1


@needs_kamailio
def test_a_wrong_password_is_named(trunk, monkeypatch, caplog):
    monkeypatch.setenv("SIP_PASSWORD", "wrong")
    with running_kamailio(port := free_udp_port()):
        trunk({"server": f"127.0.0.1:{port}", "user": "desk", "password_env": "SIP_PASSWORD"})
        assert eventually(lambda: "refused it with 401" in caplog.text, 30)
    assert "and the password" in caplog.text


def test_serve_takes_calls_and_lets_them_finish_when_it_stops(tmp_path):
    port = free_udp_port()
    (config := tmp_path / "halfbeat.toml").write_text(
        f'[sip]\nlisten = "127.0.0.1:{port}"\nallow = ["127.0.0.1"]'
    )
    with running_server(["--no-docs", "--config", str(config)]) as server, SipPhone(port) as phone:
        assert phone.invite().status_code == 200
        os.kill(server.pid, signal.SIGTERM)
        with SipPhone(port, "1002") as late:
            assert eventually(lambda: server.metric("halfbeat_admitted", kind="calls") == 1)
            assert late.invite().status_code == 503
        assert eventually(lambda: phone.last_sound)
        assert phone.hang_up() == 200
        assert eventually(lambda: len([line for line in server.logs if line.get("route") == "sip"]) == 2)
    assert [line for line in server.logs if line["level"] == "error"] == []


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"listen": "0.0.0.0:5060"}, "needs both listen and allow"),
        ({"server": "pbx.example"}, "give server and user"),
        ({"listen": "0.0.0.0", "allow": ["pbx.example"]}, "addresses or networks"),
        ({"listen": "pbx.example:5060", "allow": "::1"}, "this machine's addresses"),
        ({"server": "sips:pbx.example", "user": "a"}, "UDP only"),
        ({"server": "pbx.example:99999", "user": "a"}, "out of range"),
        (
            {"server": "pbx.example", "user": "a", "password_env": "s3cret!"},
            "name of the environment variable",
        ),
        ({"server": "pbx.example", "user": "a", "password": "s3cret!"}, "Unknown setting sip.password"),
        ({"server": "a:s3cret@pbx.example", "user": "a"}, "give a host"),
        ({"forward_to": "reception"}, "give a number"),
        ({"rtp_ports": [20_000, 10_000]}, "first port and the last"),
    ],
)
def test_wrong_settings_name_their_cause_and_show_no_password(given, cause):
    with pytest.raises(SettingError, match=cause) as refusal:
        Settings().updated({"sip": given})
    assert "s3cret" not in str(refusal.value)


def test_settings_as_a_provider_writes_them():
    sip = Settings().updated({"sip": {"server": " SIP:Pbx.Example:5080;transport=UDP", "user": 1001}}).sip
    assert (sip.server, sip.user) == ("pbx.example:5080", "1001")


def test_a_busy_port_and_a_missing_password_stop_the_start(monkeypatch):
    monkeypatch.delenv("SIP_PASSWORD", raising=False)
    with socket.socket(type=socket.SOCK_DGRAM) as taken:
        taken.bind(("127.0.0.1", 0))
        for given, cause in (
            ({"listen": f"127.0.0.1:{taken.getsockname()[1]}", "allow": "127.0.0.1"}, "Change sip.listen"),
            ({"server": "127.0.0.1", "user": "a", "password_env": "SIP_PASSWORD"}, "Set SIP_PASSWORD"),
        ):
            with (
                pytest.raises(SettingError, match=cause),
                claimed_for_sip(Settings().updated({"sip": given}).sip),
            ):
                pass
