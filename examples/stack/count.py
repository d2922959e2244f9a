"""A long job in small steps. Each committed row is a checkpoint."""

import sys
import time

from database import query

STEPS = 50

if "--resume" not in sys.argv:
    query("DROP TABLE IF EXISTS steps")
query("CREATE TABLE IF NOT EXISTS steps (number integer PRIMARY KEY)")
done = int(query("SELECT count(*) FROM steps")[0])
print(f"going on after step {done}")
for number in range(done + 1, STEPS + 1):
    time.sleep(0.1)
    query("INSERT INTO steps VALUES (:'number')", number=str(number))
    print(f"step {number} of {STEPS}")
