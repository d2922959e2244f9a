"""An agent on the OpenAI Agents SDK. Run `relight init` once; then, in the project's folder:

python openai_agents.py "Port the exporter"
"""

import asyncio
import subprocess
import sys

sys.path.insert(0, ".relight/python")  # relight from the mount: a restart takes what is installed

from agents import Agent, Runner, function_tool, set_default_openai_api

from relight import api

conversation = api.Conversation(agent="porter")


def run_guarded(command: str) -> str:
    before = conversation.before_tool("bash", command=command)
    if before.denied:
        return before.text
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    after = conversation.after_tool("bash", done.stdout, ok=done.returncode == 0, command=command)
    return "\n".join(filter(None, [before.text, done.stdout, after.text]))


@function_tool
async def bash(command: str) -> str:
    """Run a shell command."""
    return await asyncio.to_thread(run_guarded, command)


async def main(task: str) -> None:
    set_default_openai_api("chat_completions")  # Any compatible server will do: set OPENAI_BASE_URL.
    context = await asyncio.to_thread(conversation.start)
    news = await asyncio.to_thread(conversation.prompt, task)
    agent = Agent(name="porter", instructions=context.text + news.text, tools=[bash])
    run = Runner.run_streamed(agent, task, max_turns=100)
    async for _ in run.stream_events():
        pass
    verdict = await asyncio.to_thread(conversation.stop, run.final_output)
    await asyncio.to_thread(conversation.end)
    print(run.final_output, verdict.text, sep="\n")


asyncio.run(main(sys.argv[1]))
