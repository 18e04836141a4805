"""Every built-in tool of Claude Code's, by class. It is offered only those that are named here."""

from claudex.protocol.tool_classes import ToolClass, by_name

CLASSES = by_name(
    {
        # `Agent` and `SendMessage` stay in the turn only because guard.py checks their input.
        ToolClass.IN_TURN: """
            Read Grep Glob LSP Write Edit NotebookEdit WebFetch WebSearch Skill ToolSearch
            Agent SendMessage TaskStop TaskOutput ListMcpResourcesTool ReadMcpResourceTool
            ReadMcpResourceDirTool WaitForMcpServers AskUserQuestion EnterPlanMode ExitPlanMode
            ReportFindings StructuredOutput TodoWrite TaskCreate TaskGet TaskList TaskUpdate
        """,
        ToolClass.BACKGROUND: "Bash",
        ToolClass.WAKES: "CronCreate CronDelete CronList ScheduleWakeup Monitor",
        ToolClass.ELSEWHERE: "EnterWorktree ExitWorktree RemoteTrigger ListAgents",
        ToolClass.UNSEEN: "Workflow",
    }
)
# A list of what is allowed, so that a newer CLI's new tool is off until someone has classed it.
OFFERED = ",".join(name for name, kind in CLASSES.items() if not kind.withheld)
# Without its tools, the scheduler would still run what a folder or a resumed session holds.
NO_SCHEDULER = {"CLAUDE_CODE_DISABLE_CRON": "1"}
_GUARD: dict[str, object] = {"hookCallbackIds": ["guard"]}
HOOKS: dict[str, list[dict[str, object]]] = {
    "UserPromptSubmit": [_GUARD],
    "PreToolUse": [{"matcher": "Agent|Task|SendMessage", **_GUARD}],
    "WorktreeCreate": [_GUARD],  # An agent's definition can ask for one too.
    "PostToolBatch": [{"hookCallbackIds": ["step"]}],  # The moment to hand over a steer.
}


def is_withheld(name: str) -> bool:
    return name in CLASSES and CLASSES[name].withheld
