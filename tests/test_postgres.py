"""SQL tables, against real servers that the tests start on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pymysql
import pytest
from sqlalchemy import Engine, event

import mossfw
from mossfw import DataError, UnavailableError
from mossfw.authoring.create import create_folder
from mossfw.authoring.records import Access
from mossfw.authoring.sources import find_corpus
from mossfw.pipeline.registry import installed
from mossfw.training.train import train

PASSWORD = "s3cr@t/pa#ss"
# The servers refuse to run as root.
USER = "nobody" if os.geteuid() == 0 else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def system_program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


@contextmanager
def listening(command, port):
    with subprocess.Popen(command, user=USER, stderr=subprocess.DEVNULL) as process:
        try:
            while True:
                assert process.poll() is None, f"{command[0]} did not start"
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield
        finally:
            process.kill()


class Server:
    def __init__(self, programs, folder):
        self.programs, self.folder = programs, folder
        self.user, self.port = USER, free_port()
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

    def connect(self, port=None, **options):
        where = {"host": "127.0.0.1", "port": port or self.port, "dbname": "postgres"}
        return psycopg.connect(user="shop", password=PASSWORD, **where, **options)

    def execute(self, statements):
        with self.connect() as connection:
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


def test_types_that_drivers_refuse_or_garble(server):
    server.execute("""
        CREATE TYPE diet AS ENUM ('vegan', 'halal');
        CREATE DOMAIN labels AS text[];
        CREATE VIEW odd AS SELECT name, '{vegan,halal}'::diet[] AS diets, 'vegan'::diet AS best,
            'infinity'::date AS ends, '-infinity'::timestamptz AS starts, '{a}'::labels AS own,
            'infinity'::float8 AS seats, '["x", 2]'::jsonb AS extras, '2024-01-02'::date AS day
        FROM "Hotels" LIMIT 1;
    """)
    assert installed().open_table(server.url("odd")).read() == [
        {"name": "Ritz", "diets": ["vegan", "halal"], "best": "vegan", "ends": "infinity"}
        | {"starts": "-infinity", "own": ["a"], "seats": "infinity", "extras": ["x", "2"]}
        | {"day": "2024-01-02"}
    ]


def test_a_view_of_the_clock_changes_without_a_write(server):
    server.execute('CREATE VIEW timed AS SELECT name, now() AS at FROM "Hotels"')
    table = installed().open_table(server.url("timed"))
    before = table.stamp()
    assert any(time.sleep(0.02) or table.stamp() != before for _ in range(200))


def test_a_lock_makes_the_table_unavailable_until_it_is_gone(server):
    table = installed().open_table(server.url("Hotels"))
    with server.connect() as holder, ThreadPoolExecutor(4) as pool:
        holder.execute('LOCK TABLE "Hotels"')
        for waiting in [pool.submit(call) for call in (table.stamp, table.read) * 2]:
            with pytest.raises(UnavailableError, match="lock timeout"):
                waiting.result()
    assert len(table.read()) == 2


def test_nothing_stays_on_a_poolers_connection(server, require, monkeypatch):
    require(program := system_program("pgbouncer"), "install PgBouncer")
    port, users, settings = free_port(), server.folder / "users", server.folder / "pool.ini"
    users.write_text(f'"shop" "{PASSWORD}"\n')
    settings.write_text(
        f"[databases]\npostgres = host=127.0.0.1 port={server.port}\n[pgbouncer]\n"
        f"listen_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = plain\n"
        f"auth_file = {users}\npool_mode = transaction\ndefault_pool_size = 1\n"
    )
    url = server.url("Hotels").replace(f":{server.port}/", f":{port}/")
    with listening([program, settings], port), server.connect(port, autocommit=True) as other:
        for table in [installed().open_table(url) for _ in range(2)]:
            assert len({table.stamp() for _ in range(8)}) == 1
            assert len(table.read()) == 2
        other.execute("INSERT INTO other VALUES (1)")
        assert other.execute("SHOW lock_timeout").fetchone() == ("0",)
        assert other.execute("SELECT count(*) FROM pg_prepared_statements").fetchone() == (0,)
        monkeypatch.setattr("mossfw.builtin.databases.sql._TIMEOUT", 0.2)
        # The pool's only connection is taken, so PgBouncer queues the query.
        with other.transaction(), pytest.raises(UnavailableError, match="no answer"):
            table.stamp()


def test_mariadb(require):
    require(program := system_program("mariadbd"), "install the MariaDB server")
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if USER:
            shutil.chown(folder, USER)
        command = [program, "--no-defaults", f"--datadir={folder}", f"--socket={folder}/socket"]
        command += ["--skip-grant-tables", "--bind-address=127.0.0.1", f"--port={port}"]
        command += ["--innodb-log-file-size=4M"]
        with listening(command, port):
            owner = pymysql.connect(host="127.0.0.1", port=port, autocommit=True).cursor()
            owner.execute("CREATE DATABASE shop")
            owner.execute("USE shop")
            owner.execute(
                "CREATE TABLE inns (name TEXT, wifi BIT(1), tags JSON, diets SET('vegan', 'halal'))"
            )
            owner.execute(
                """INSERT INTO inns VALUES ('A', 1, '["spa", "pool"]', 'vegan,halal'),
                ('B', 0, '[]', '')"""
            )
            table = installed().open_table(f"mysql+pymysql://bot@127.0.0.1:{port}/shop#inns")
            assert table.read() == [
                {"name": "A", "wifi": 1, "tags": ["spa", "pool"], "diets": ["halal", "vegan"]},
                {"name": "B", "wifi": 0, "tags": None, "diets": None},
            ]
            owner.execute("LOCK TABLES inns WRITE")
            with pytest.raises(UnavailableError, match="Lock wait timeout"):
                table.read()
            owner.execute("UNLOCK TABLES")
            assert len(table.read()) == 2
            owner.execute("CREATE TABLE orders (id INT, ref VARCHAR(9), status TEXT)")
            owner.execute("INSERT INTO orders VALUES (7, 'AB-7', 'sent'), (0, '0', 'lost')")
            orders = installed().open_table(f"mysql+pymysql://bot@127.0.0.1:{port}/shop#orders")
            assert [row["status"] for row in orders.find("id", ["7", "07"])] == ["sent"]
            assert [row["status"] for row in orders.find("ref", ["AB-7", "7"])] == ["sent"]
            # MariaDB would read "7x" as 7, and "x" as 0.
            assert orders.find("id", ["7x", "x"]) == []


@pytest.mark.parametrize(
    ("kind", "key", "typed"),
    [
        ("integer", "n + 10000", "#10042"),
        ("numeric", "n + 10000", "10042"),
        ("varchar(12)", "'ORD-' || lpad(n::text, 5, '0')", "ord 42"),
        ("char(12)", "'ORD-' || lpad(n::text, 5, '0')", "ord-00042"),
        ("uuid", "md5(n::text)::uuid", "A1D0C6E8-3F02-7327-D846-1063F4AC58A6"),
    ],
)
def test_a_record_is_one_query_that_an_index_serves(server, tmp_path, kind, key, typed):
    server.execute(f"""
        DROP TABLE IF EXISTS orders;
        CREATE TABLE orders (order_id {kind} PRIMARY KEY, email text, status text);
        INSERT INTO orders SELECT {key}, n || '@example.com', 'step ' || n
            FROM generate_series(1, 5000) n;
        ANALYZE orders;
    """)
    create_folder(tmp_path / "shop", server.url("orders"), None, access=Access(verify="email"))
    train(find_corpus(str(tmp_path / "shop"), None), tmp_path / "run")
    bot, queries = mossfw.load(tmp_path / "run"), []

    def note(connection, cursor, statement, parameters, *_):
        queries.extend([(statement, parameters)] * statement.startswith("SELECT"))

    event.listen(Engine, "before_cursor_execute", note)
    try:
        assert "step 42." in bot.conversation().say(f"order {typed}, 42@example.com").text
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    [(statement, parameters)] = queries
    assert "42" not in statement
    with server.connect() as connection:
        plan = str(connection.execute(f"EXPLAIN {statement}", parameters).fetchall())
        assert "Index" in plan
        assert "Seq Scan" not in plan
    for odd in ("99999999999999999999999", "1'--", "A-42"):
        assert bot.conversation().say(f"order {odd}, 42@example.com").entity is None
    server.execute("DROP TABLE orders")
    with pytest.raises(UnavailableError, match="orders cannot be looked up"):
        bot.conversation().say(f"order {typed}, 42@example.com")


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
