"""PostgreSQL tables, against a real server that the tests start on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import traceback
from pathlib import Path

import psycopg
import pytest

from mossfw import DataError, UnavailableError
from mossfw.pipeline.registry import installed

PASSWORD = "s3cr@t/pa#ss"


class Server:
    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(folder, self.user)
            shutil.chown(folder / "password", self.user)
        self.run("initdb", "-U", "shop", "-A", "scram-sha-256", "--pwfile=password", "-N", "-EUTF8")

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, check=True, capture_output=True)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k {self.folder} -F"
        self.run("pg_ctl", "start", "-l", "log", "-o", options)

    def stop(self):
        self.run("pg_ctl", "stop", "-m", "fast")

    def execute(self, statements):
        where = {"host": "127.0.0.1", "port": self.port, "dbname": "postgres"}
        with psycopg.connect(user="shop", password=PASSWORD, **where) as connection:
            connection.execute(statements)

    def url(self, table, password="${SHOP_PASSWORD}"):
        return f"postgresql+psycopg://shop:{password}@127.0.0.1:{self.port}/postgres#{table}"


@pytest.fixture(scope="module")
def running(require):
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    require(found, "install the PostgreSQL server")
    # Not under pytest's folder, which only its owner may enter.
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(found).resolve().parent, Path(folder))
        server.start()
        yield server
        server.stop()


@pytest.fixture
def server(running, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", PASSWORD)
    running.execute("""
        DROP TABLE IF EXISTS "Hotels", other CASCADE;
        CREATE TABLE other (n int);
        CREATE TABLE "Hotels" (name text, price numeric, wifi boolean, tags text[]);
        INSERT INTO "Hotels" VALUES ('Ritz', 99.50, true, '{spa,pool}'), ('Inn', 40, false, NULL);
    """)
    return running


@pytest.mark.parametrize("name", ["Hotels", "public.Hotels"])
def test_rows_are_typed(server, name):
    assert installed().open_table(server.url(name)).read() == [
        {"name": "Ritz", "price": 99.5, "wifi": "yes", "tags": ["spa", "pool"]},
        {"name": "Inn", "price": 40, "wifi": "no", "tags": None},
    ]


def test_the_stamp_follows_this_table_only(server):
    table = installed().open_table(server.url("Hotels"))
    before = table.stamp()
    server.execute("INSERT INTO other VALUES (1)")
    assert table.stamp() == before
    server.execute('UPDATE "Hotels" SET price = 41 WHERE price = 40')
    assert table.stamp() != before


def test_an_outage_is_reported_and_then_over(server):
    table = installed().open_table(server.url("Hotels"))
    before = table.stamp()
    server.stop()
    try:
        for call in (table.stamp, table.read):
            with pytest.raises(UnavailableError, match=r"127.0.0.1"):
                call()
    finally:
        server.start()
    assert table.stamp() == before
    assert len(table.read()) == 2


def test_connections_cannot_write(server):
    server.execute("""
        CREATE OR REPLACE FUNCTION counted() RETURNS int LANGUAGE sql
            AS 'INSERT INTO other VALUES (1) RETURNING n';
        CREATE VIEW writing AS SELECT name, counted() FROM "Hotels";
    """)
    with pytest.raises(DataError, match="read-only"):
        installed().open_table(server.url("writing")).read()


def test_a_table_name_is_never_run(server):
    with pytest.raises(DataError, match=r"has no table .*Tables: Hotels, other"):
        installed().open_table(server.url('Hotels"; DROP TABLE other; --')).read()


def test_a_wrong_password_is_not_repeated(server):
    url = server.url("Hotels", "wr@ng-word")
    with pytest.raises(UnavailableError, match="authentication failed") as caught:
        installed().open_table(url).read()
    assert "ng-word" not in "".join(traceback.format_exception(caught.value))


def test_init_keeps_the_password_out_of_the_folder(server, cli, tmp_path):
    done = cli("init", tmp_path / "shop", "--table", server.url("Hotels", PASSWORD))
    [written] = [file.read_text() for file in (tmp_path / "shop").iterdir()]
    assert server.url("Hotels", "${MOSSFW_DB_PASSWORD}") in written
    assert "s3cr" not in written + done.stdout + done.stderr
    assert "MOSSFW_DB_PASSWORD" in done.stdout
    assert "MOSSFW_DB_PASSWORD" in cli("check", tmp_path / "shop", ok=False).stderr
    assert "2 rows" in cli("check", tmp_path / "shop", env={"MOSSFW_DB_PASSWORD": PASSWORD}).stdout
