// Builds elements. Strings always become text nodes, so no name from a trace is ever parsed as markup.
"use strict";

const byId = (id) => document.getElementById(id);

// `style` holds CSS properties, and a key such as `onclick` adds a listener. Empty children are skipped.
function furnish(node, { style = {}, ...attributes }, children) {
  Object.assign(node.style, style);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== undefined) node.setAttribute(key, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

const element = (tag, attributes = {}, ...children) => furnish(document.createElement(tag), attributes, children);

const shape = (tag, attributes = {}, ...children) =>
  furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const note = (text) => element("p", { class: "note" }, text);

const legendEntry = (tone, text) =>
  element("span", {}, element("span", { class: "swatch", style: { background: `var(--${tone})` } }), text);

function showTooltip(event, text) {
  const tooltip = byId("tooltip");
  tooltip.textContent = text;
  tooltip.hidden = false;
  tooltip.style.left = "0";
  const { offsetWidth: width, offsetHeight: height } = tooltip;
  tooltip.style.left = `${clamp(event.clientX + 12, 0, document.documentElement.clientWidth - width - 4)}px`;
  tooltip.style.top = `${event.clientY + (event.clientY + height + 24 > innerHeight ? -height - 8 : 18)}px`;
}

function hideTooltip() {
  byId("tooltip").hidden = true;
}

// Adds tabs to a section's header and their panel to the section. `build` makes a tab's content at its first showing.
function addTabs(section, tabs, build) {
  const panel = element("div", { class: "card", role: "tabpanel" });
  const contents = [];
  const choose = (chosen) => {
    buttons.forEach((button, index) => {
      button.setAttribute("aria-selected", index === chosen);
      button.tabIndex = index === chosen ? 0 : -1;
    });
    contents[chosen] ??= build(tabs[chosen]);
    panel.setAttribute("aria-label", tabs[chosen].title);
    panel.replaceChildren(...contents[chosen]);
  };
  const buttons = tabs.map((tab, index) => {
    const onkeydown = (event) => {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!move) return;
      const next = (index + move + tabs.length) % tabs.length;
      choose(next);
      buttons[next].focus();
    };
    return element("button", { type: "button", role: "tab", onclick: () => choose(index), onkeydown }, tab.title);
  });
  if (tabs.length > 1) section.querySelector("header").append(element("div", { role: "tablist" }, buttons));
  section.append(panel);
  choose(0);
}
