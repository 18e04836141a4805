"""An agent that works in a folder only once it is trusted."""

from playwright.sync_api import expect

from tests.page.props import make_project
from tests.support.agents import add_agents


def test_a_folder_with_no_configuration_can_be_trusted_for_an_agent_that_needs_it(tab, world):
    add_agents(world, text='[engines.mine]\nkind = "acp"\nname = "Mine"\ncommand = ["absent"]')
    project = make_project(world, "plain", {"a.txt": ""})
    tab.visit(world.serve(), project=project)
    expect(tab.page.get_by_label("Access", exact=True)).to_be_visible()
    expect(tab.button("Review")).to_have_count(0)
    tab.use("mine")
    offer = tab.page.get_by_text("Mine works in this folder only once you trust it.")
    expect(offer).to_be_visible()
    tab.press("Review")
    expect(tab.dialog).to_contain_text("Mine may run files in or above this folder")
    tab.audit()
    tab.press("Trust this folder")
    expect(offer).to_have_count(0)
