// Added to a page of `hostwarp profile`. It uses the page, and leaves what it saw in <pre id="seen">.
const all = (selector) => [...document.querySelectorAll(selector)];
const texts = (selector) => all(selector).map((element) => element.textContent);
const seen = { kernels: {} };
for (const button of all("#kernels button")) {
  button.click();
  seen.kernels[button.textContent] = {
    title: texts("#kernel h2")[0],
    tiles: texts("#kernel .tile strong"),
    source: texts("#kernel .source .text"),
    advice: texts("#kernel .advice strong"),
    point: texts("#roofline text.chosen"),
    injected: all("img, b, [onerror]").length,
    broken: /NaN|undefined|Infinity/.test(document.querySelector("main").innerHTML),
  };
}
seen.bars = all("#timeline rect").length;
// Which events share a pixel, and so are left out, depends on the clock. Each gets a row of its own here.
const ownRow = (event) => drawRow([event], () => 0, 0, 100)[0];
seen.events = layOutTracks().events.map((event) => ownRow(event).querySelector("title").textContent.split("\n")[0]);
seen.ticks = [texts("#timeline g > text:not(.label)")];
all("#timeline button")[0].click();
seen.ticks.push(texts("#timeline g > text:not(.label)"));
seen.title = document.title;
seen.fetched = performance.getEntriesByType("resource").length;
seen.overflows = document.documentElement.scrollWidth > document.documentElement.clientWidth;
document.body.replaceChildren(Object.assign(document.createElement("pre"), { id: "seen", textContent: JSON.stringify(seen) }));
