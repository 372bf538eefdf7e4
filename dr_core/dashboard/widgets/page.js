// What neither Streamlit nor Plotly has a setting for. It runs once in a tab, and lasts through changes of page.
if (!window.drCorePageScript) {
  window.drCorePageScript = true;

  // Plotly would take a swipe for a zoom, a lasso or a turn. When it sees no touches, a swipe scrolls the page, and
  // the browser passes on a tap as the mouse's hover and click.
  for (const type of ["touchstart", "touchmove", "touchend"]) {
    const hideFromChart = (event) => event.target.closest?.(".js-plotly-plot") && event.stopPropagation();
    window.addEventListener(type, hideFromChart, { capture: true, passive: true });
  }

  // On a phone the settings are a drawer over the page, which would hide the result that was just asked for.
  document.addEventListener("click", ({ target }) => {
    const asksForResult = target.closest?.('.stSidebar :is(.st-key-run, [class*="st-key-example-"]) button');
    if (asksForResult && matchMedia("(max-width: 767px)").matches) {
      document.querySelector('[data-testid="stSidebarCollapseButton"] button')?.click();
    }
  });

  // An icon's name, such as "Open", repeats all over a page, so each gets the name of the field or chart it serves.
  const nameButtons = () => {
    const name = (button, owner) => {
      button.dataset.action ??= button.getAttribute("aria-label") ?? "Settings";
      if (owner) button.setAttribute("aria-label", `${button.dataset.action}: ${owner}`);
    };
    const fieldOf = (block) => block?.querySelector('[data-testid="stWidgetLabel"] p')?.textContent;

    for (const button of document.querySelectorAll(".modebar-btn")) {
      name(button, button.closest('[role="figure"]')?.getAttribute("aria-label"));
    }
    const inFields = ":is(.stSelectbox, .stMultiSelect, .stNumberInput) button[aria-label]";
    for (const button of document.querySelectorAll(inFields)) {
      if (button.closest('[data-testid="stWidgetLabel"]')) continue; // a help icon has its own name
      if (button.dataset.action || /^(Open|Clear.*|Increment|Decrement)$/.test(button.getAttribute("aria-label"))) {
        name(button, fieldOf(button.closest(".stElementContainer")));
      }
    }
    for (const button of document.querySelectorAll('[data-testid="stPopoverButton"]:not(:has(p))')) {
      name(button, fieldOf(button.closest('[data-testid="stHorizontalBlock"]')));
    }
    for (const link of document.querySelectorAll(".st-key-navigation a")) {
      link.setAttribute("aria-current", document.title.startsWith(`${link.textContent} ·`) ? "page" : "false");
    }
  };

  let timer;
  const nameButtonsSoon = () => {
    timer ??= setTimeout(() => {
      timer = undefined;
      nameButtons();
    }, 200);
  };
  new MutationObserver(nameButtonsSoon).observe(document.documentElement, { childList: true, subtree: true });
  nameButtonsSoon();
}
