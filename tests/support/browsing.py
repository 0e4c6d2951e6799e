"""Moving about the site in a Playwright page."""


def visit(page, outcome, state=""):
    page.goto("about:blank")  # Or a change of the address alone would leave the last page up.
    page.goto((outcome.store / "site/index.html").as_uri() + state)
    settle(page)


def settle(page):
    page.wait_for_function(
        "() => !document.querySelector('[aria-busy]') && document.querySelector('h1')"
    )


def follow(page, name):
    before = page.locator("main > *").first.element_handle()
    page.get_by_role("link", name=name, exact=True).first.click()
    before.wait_for_element_state("hidden")
    settle(page)
