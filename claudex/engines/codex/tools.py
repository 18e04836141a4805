"""Every built-in tool of Codex's, by class, whether it is called directly or from `exec`."""

from claudex.protocol.tool_classes import ToolClass, by_name

CLASSES = by_name(
    {
        # A script in `exec` ends with its turn, and a sub-agent's report starts no new one.
        ToolClass.IN_TURN: """
            exec wait apply_patch view_image web_search tool_search update_plan sleep curr_time
            request_user_input request_user_input_async send_message_to_user_async imagegen
            list_mcp_resources list_mcp_resource_templates read_mcp_resource
            spawn_agent followup_task send_message send_input wait_agent list_agents
            interrupt_agent resume_agent close_agent list_agent_models
        """,
        ToolClass.BACKGROUND: "exec_command write_stdin",
        ToolClass.WAKES: "create_goal get_goal update_goal",
    }
)
# Codex takes no list of tools. With a goal it starts turn after turn, it writes memories by model
# calls of its own, and the last lets a sub-agent's message start a turn of its parent's.
SWITCHED_OFF: dict[str, object] = {
    f"features.{name}": False for name in ("goals", "memories", "wake_on_agent_messages")
}
