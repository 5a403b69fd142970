// What ties the page to its address, and prepares it for print.

function followAddress() {
  drawGrid();
  drawDialog();
}

for (const link of document.querySelectorAll("a.lists")) {
  link.addEventListener("click", () => byId("episodes").scrollIntoView());
}
byId("to-episodes").addEventListener("click", (event) => {
  event.preventDefault();
  byId("episodes").scrollIntoView();
});

let unfolded = [];
window.addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("#numbers:not([open])")];
  for (const each of unfolded) each.open = true;
});
window.addEventListener("afterprint", () => unfolded.forEach((each) => (each.open = false)));

window.addEventListener("hashchange", followAddress);
followAddress();
// A shared address is about the list. After a reload or Back, the browser restores the place itself.
if (location.hash && performance.getEntriesByType("navigation")[0]?.type === "navigate") byId("episodes").scrollIntoView();
