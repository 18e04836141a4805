"""Backup and storage, from the settings."""

from playwright.sync_api import expect

from tests.support.world import write_files


def test_a_backup_is_downloaded_and_space_is_freed(tab, world, demo):
    demo.say("one")
    write_files(world.data, {"demo/packages/0123/node_modules/x": "x" * 3_000_000})
    tab.visit(demo).press("Settings")
    tab.press("Manage backup and storage")
    expect(tab.dialog.locator("dl div").first).to_contain_text("Packages for builds3 MB")
    tab.audit()
    with tab.page.expect_download() as download:
        tab.press("Download a backup")
    assert "1 chat" in world.run("restore", "--check", download.value.path()).stdout
    tab.press("Free 3 MB")
    expect(tab.dialog).to_contain_text("Freed 3 MB.")
    expect(tab.dialog).to_contain_text("There is nothing to free.")
