"""The log keeper: one small process that copies each unit's output from a pipe to its log.

It outlives the supervisor, and imports nothing of relight's outside this folder. Others reach it through
these files, in its working folder on local storage.
"""

#: A pipe of lines: `open NAME` after a start, `settings` when that file has changed, and `ask NAME FILE`
#: from a reader, who waits for FILE to be removed once all that NAME has printed is in its log.
CONTROL = "control"
SETTINGS = "settings"
#: NAME.pipe is the unit's standard output and error.
PIPE = ".pipe"
PIPE_BYTES = 256 << 10
#: While NAME.start exists it gets a copy of the latest start's output, for `ready.log`.
START = ".start"
