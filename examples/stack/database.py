"""Queries through psql, so that the example needs no driver."""

import subprocess

PSQL = ["psql", "-h", "127.0.0.1", "-p", "5544", "-U", "postgres", "-qAtX", "-v", "ON_ERROR_STOP=1"]


def query(sql: str, **values: str) -> list[str]:
    """The rows. A value stands in the text as :'name', which psql quotes."""
    variables = [f"--set={name}={value}" for name, value in values.items()]
    result = subprocess.run([*PSQL, *variables], input=sql, stdout=subprocess.PIPE, text=True, check=True)
    return result.stdout.splitlines()
