"""Ways to execute each export on a frame. Each gives a row of (node, prediction, *probabilities) per row."""

import json
import multiprocessing
import os
import re
import shutil
import sqlite3
import struct
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from importlib import import_module
from pathlib import Path

import clickhouse_evaluator
import duckdb
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pmml_evaluator
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
from system_programs import require_module, require_program

from arbor.export.onnx import feeds

POSTGRES_TYPES = {"double": "float8", "float": "float4", "bool": "bool", "date32[day]": "date", "null": "text"}


def arrow(frame):
    """NaN in a float column stays NaN, and only other gaps become NULL."""
    nan_stays = {name: kind in ("float32", "float64") for name, kind in frame.dtypes.items()}
    columns = {name: pa.array(frame[name], from_pandas=not nan_stays[name]) for name in frame}
    return pa.table(
        {name: own.dictionary_decode() if hasattr(own, "indices") else own for name, own in columns.items()}
    )


def records(frame):
    """Plain Python values, but pandas' own for times, which keep their nanoseconds."""
    table = arrow(frame)
    return [dict(zip(frame, row, strict=True)) for row in zip(*(own.to_pylist() for own in table.columns), strict=True)]


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def run_duckdb(tree, frame):
    table = arrow(frame)
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("given", table)
        connection.execute("SET TimeZone = 'Asia/Tokyo'; SET default_collation = 'nocase'")
        connection.execute("CREATE TABLE rows AS FROM given")
        result = connection.sql(tree.to_sql("main.rows")).to_arrow_table()
    return list(zip(*(column.to_pylist() for column in result.columns[frame.shape[1] :]), strict=True))


def plain_value(tree, name, value, time_text):
    """For a format that has no type for durations, and takes times as text."""
    unit = next((described.unit for described in tree.inputs if described.name == name), None)
    if hasattr(value, "total_seconds"):
        return pd.Timedelta(value) // pd.Timedelta(1, unit)
    if unit == "D" and value is not None:
        return value.isoformat()[:10]
    return time_text(value) if hasattr(value, "isoformat") else value


def run_sqlite(tree, frame, collation="NOCASE"):
    rows = [[plain_value(tree, name, value, str) for name, value in row.items()] for row in records(frame)]
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE rows ({', '.join(f'{quoted(name)} COLLATE {collation}' for name in frame)})")
        connection.executemany(f"INSERT INTO rows VALUES ({', '.join('?' * frame.shape[1])})", rows)
        return [row[frame.shape[1] :] for row in connection.execute(tree.to_sql("rows", "sqlite"))]


@contextmanager
def postgres_server():
    """A connection to a new server, which listens only on a socket in a private folder."""
    programs = Path(require_program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))).resolve().parent
    with tempfile.TemporaryDirectory() as folder:
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--no-sync", "-A", "trust", "-U", "arbor", "-E", "UTF8", "--locale", "C")
        settings = f"-k {folder} -p 5432 -c listen_addresses='' -c fsync=off -c jit=off -c timezone=Asia/Tokyo"
        run("pg_ctl", "-w", "-l", f"{folder}/log", "-o", settings, "start")
        try:
            with psycopg.connect(host=folder, port=5432, user="arbor", dbname="postgres") as connection:
                connection.execute(
                    "CREATE COLLATION loose "
                    "(provider = icu, locale = 'und-u-ks-level1-ka-shifted', deterministic = false);"
                    "SET standard_conforming_strings = off"
                )
                yield connection
        finally:
            run("pg_ctl", "-w", "-m", "immediate", "stop")


def postgres_type(kind):
    if pa.types.is_time(kind):
        return "time"
    if pa.types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    if pa.types.is_integer(kind) or pa.types.is_duration(kind):
        return "bigint" if pa.types.is_integer(kind) else "interval"
    return POSTGRES_TYPES.get(str(kind), "text COLLATE loose")


def run_postgres(connection, tree, frame):
    columns = ", ".join(f"{quoted(field.name)} {postgres_type(field.type)}" for field in arrow(frame).schema)
    with connection.transaction(force_rollback=True), connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE rows ({columns})")
        with cursor.copy("COPY rows FROM STDIN") as copy:
            for row in records(frame):
                copy.write_row(list(row.values()))
        return [row[frame.shape[1] :] for row in cursor.execute(tree.to_sql("rows", "postgres"))]


@contextmanager
def mariadb_server():
    """A connection to a new server, which listens only on a socket in a private folder."""
    program, pymysql = require_program("mariadbd", "/usr/sbin"), import_module(require_module("pymysql"))
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        options = ["--no-defaults", f"--datadir={folder}", f"--socket={socket}", "--skip-networking", "--user=root"]
        options += ["--skip-grant-tables", "--skip-innodb", "--default-storage-engine=MyISAM", "--log-error=log"]
        with subprocess.Popen([program, *options], stderr=subprocess.DEVNULL) as server:
            try:
                while not socket.exists():
                    assert server.poll() is None, "MariaDB did not start"
                    time.sleep(0.05)
                with pymysql.connect(unix_socket=str(socket), user="arbor", charset="utf8mb4") as connection:
                    connection.query("CREATE DATABASE arbor COLLATE utf8mb4_general_ci")
                    connection.select_db("arbor")
                    yield connection
            finally:
                server.kill()


def mariadb_type(kind):
    if pa.types.is_timestamp(kind):
        return "timestamp(6) NULL" if kind.tz else "datetime(6)"
    if pa.types.is_integer(kind) or pa.types.is_duration(kind):
        return "bigint"
    return "time(6)" if pa.types.is_time(kind) else POSTGRES_TYPES.get(str(kind), "text")


def run_mariadb(connection, tree, frame, mode="NO_BACKSLASH_ESCAPES,ANSI_QUOTES,EMPTY_STRING_IS_NULL"):
    def time_text(value):
        return str(pd.Timestamp(value).tz_convert(None) if getattr(value, "tzinfo", None) else value)

    def held(name, value):  # a float32 is sent as its exact double, and there is no NaN
        return None if value != value else plain_value(tree, name, value, time_text)

    query = tree.to_sql("rows", "mariadb")
    columns = ", ".join(f"{quoted(field.name)} {mariadb_type(field.type)}" for field in arrow(frame).schema)
    with connection.cursor() as cursor:
        cursor.execute("SET sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES', time_zone = '+00:00'")
        cursor.execute(f'CREATE OR REPLACE TABLE "rows" ({columns})')
        rows = [[held(name, value) for name, value in row.items()] for row in records(frame)]
        cursor.executemany(f'INSERT INTO "rows" VALUES ({", ".join(["%s"] * frame.shape[1])})', rows)
        cursor.execute(f"SET sql_mode = '{mode}', time_zone = '+09:00'")
        cursor.execute(query)
        return [row[frame.shape[1] :] for row in cursor.fetchall()]


def clickhouse_server():
    """A process of its own, since chdb keeps threads and signal handlers."""
    require_module("chdb")
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run_clickhouse(process, tree, frame):
    table, query = arrow(frame), tree.to_sql("rows", "clickhouse")
    for j, field in enumerate(table.schema):
        if pa.types.is_duration(field.type) or pa.types.is_time(field.type):
            held = pa.int64() if pa.types.is_duration(field.type) else pa.string()
            table = table.set_column(j, field.name, table[j].cast(held))
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(table, f"{folder}/rows.parquet")
        result = process.submit(clickhouse_evaluator.evaluate, f"{folder}/rows.parquet", query).result()
    return list(zip(*(column.to_pylist() for column in result.columns[frame.shape[1] :]), strict=True))


@contextmanager
def spark_server():
    """Spark in the Python that ARBOR_SPARK_PYTHON names, which needs only pyspark."""
    command = [os.environ["ARBOR_SPARK_PYTHON"], Path(__file__).with_name("spark_evaluator.py")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process


def run_spark(process, tree, frame):
    table, query = arrow(frame), tree.to_sql("rows", "spark")
    durations = [field.name for field in table.schema if pa.types.is_duration(field.type)]
    for name in durations:
        table = table.set_column(table.column_names.index(name), name, table[name].cast("duration[us]").cast("int64"))
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(table, f"{folder}/rows.parquet", coerce_timestamps="us")
        print(json.dumps([f"{folder}/rows.parquet", durations, query]), file=process.stdin, flush=True)
        rows = json.loads(process.stdout.readline())
    assert isinstance(rows, list), rows
    return rows


def python_module(tree):
    module = {}
    exec(tree.to_python(), module)
    return module


def run_python(tree, frame):
    module = python_module(tree)
    shares = module["predict_proba"] if tree.target.classes else lambda row: ()
    if tree.actions and not tree.target.classes:
        shares = lambda row: [module["predict_estimate"](row)]  # noqa: E731
    return [(module["apply"](row), module["predict"](row), *shares(row)) for row in records(frame)]


def run_onnx(tree, frame):
    model, options = tree.to_onnx(), onnxruntime.SessionOptions()
    onnx.checker.check_model(model, full_check=True)
    options.intra_op_num_threads = 1
    nodes, predictions, *shares = onnxruntime.InferenceSession(model, options).run(None, feeds(tree, frame))
    return list(
        zip(nodes.tolist(), predictions.tolist(), *(np.atleast_2d(shares[0].T).tolist() if shares else ()), strict=True)
    )


def pmml_server():
    require_program("java")
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def run_pmml(process, tree, frame):
    def time_text(value):
        return (pd.Timestamp(value).tz_convert(None) if getattr(value, "tzinfo", None) else value).isoformat()

    rows = [
        {own.name: plain_value(tree, own.name, row[own.name], time_text) for own in tree.used_inputs}
        for row in records(frame)
    ]
    results = process.submit(pmml_evaluator.evaluate, tree.to_pmml(), rows).result()
    return [(node and int(node), *others) for node, *others in results]


SAS_TOKEN = re.compile(r"/\*.*?\*/|input\('\w+', hex16\.\)|'(?:[^']|'')*'[nx]?|[\d.]+(?:e[+-]?\d+)?|\w+|>=|\S")
SAS_WORDS = {"ne": "!=", "=": "==", ".": "GAP"}


def sas_token(token):
    if token.startswith("input("):
        return repr(struct.unpack(">d", bytes.fromhex(token[7:23]))[0])
    if token.startswith("'"):
        text = token[1 : token.rindex("'")].replace("''", "'")
        return f"v[{text!r}]" if token[-1] == "n" else repr(bytes.fromhex(text).decode() if token[-1] == "x" else text)
    is_word = token in ("and", "or", "not", "in", "missing", "max", "upcase", "left")
    return f"v[{token!r}]" if token.isidentifier() and token != "ne" and not is_word else SAS_WORDS.get(token, token)


def sas_as_python(code):
    """The few statements that the export writes, as we understand them. This is no substitute for SAS itself."""
    tokens = [token for token in SAS_TOKEN.findall(code) if not token.startswith("/*")]
    lines, depth, selects = [], 0, []
    while tokens:
        first, *rest = statement = tokens[: tokens.index(";")]
        del tokens[: len(statement) + 1]
        texts, margin = list(map(sas_token, statement)), " " * depth
        for i in (i for i, token in enumerate(statement) if token == "in"):
            texts[statement.index(")", i)] = ",)"
        if first == "end":
            depth -= selects.pop()
        elif first == "select":
            lines.append(f"{margin}if False: pass")
            selects.append(0)
        elif statement[-1] == "do" or first == "do":
            forms = {"if": f"if {' '.join(texts[1:-2])}", "when": f"elif {' '.join(texts[1:-1])}", "otherwise": "else"}
            lines += [margin + forms.get(first, f"for {texts[1]} in range(1, {rest[-1]} + 1)") + ":", f"{margin} pass"]
            selects.append(1)
            depth += 1
        elif first == "call":
            lines.append(f"{margin}{' = '.join(texts[3:-1:2])} = GAP")
        elif first == "array":
            lines.append(f"{margin}{texts[1]} = {{}}")
        elif first not in ("length", "drop"):
            lines.append(margin + " ".join(texts).replace("==", "=", 1))
    return compile("\n".join(lines), "sas", "exec")


def run_sas(tree, frame, **options):
    """A dict of variables per row. A missing number sorts below all others, and missing text is blank."""
    code, gap = sas_as_python(tree.to_sas(**options)), float("-inf")
    functions = {"GAP": gap, "missing": lambda x: x in (gap, ""), "upcase": str.upper, "left": str.lstrip}
    texts = {own.name for own in tree.inputs if own.value_type == "text"}
    rows = [
        {name: ("" if name in texts else gap) if pd.isna(value) else value for name, value in row.items()}
        for row in records(frame)
    ]
    for row in rows:
        exec(code, {"v": row, **functions})
    return rows
