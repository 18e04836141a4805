"""Build mode: requests become a plan, and an engine in a sandbox turns the plan into a site.

records, commands, messages   what is stored, what a client asks, and what tasks report
decisions/                    pure functions of the stored build: its plan, and what runs next
supervisor, actor, state      one actor for each build, the only writer of its record
run, coordinator_call         the tasks that use an engine
resources                     a build's sandbox, with its checkpoints/, checks/ and preview/
pictures/, prompts/           what fills its image slots, and what steers its engine
templates/, demo/             the projects that it starts from, and the scripted builder
store, routes                 its SQL and its HTTP API
"""
