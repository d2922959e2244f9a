"""An agent on the Claude Agent SDK. Run `relight connect claude` once; then, in the project's folder:

python claude_sdk.py "Port the exporter"
"""

import asyncio
import sys

sys.path.insert(0, ".relight/python")  # relight from the mount: a restart takes what is installed

from claude_agent_sdk import ClaudeAgentOptions, ResultMessage, query

from relight import api


async def main(task: str) -> None:
    # The project's settings hold relight's hooks. Without them the agent gets no context and no validators.
    options = ClaudeAgentOptions(setting_sources=["project"], allowed_tools=["Bash"])
    async for message in query(prompt=task, options=options):
        if isinstance(message, ResultMessage):
            print(message.result)
    for item in await asyncio.to_thread(api.state):
        print(f"{item['status']}: {item['text']}")


asyncio.run(main(sys.argv[1]))
