// Uses a report's page as a reader would, and leaves what went wrong in an attribute of the body.
{
  const status = document.getElementById("status");
  const count = (selector) => document.querySelectorAll(selector).length;
  const hover = (element) => element.dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
  const definitions = [...document.querySelectorAll(".source code[title]")];
  const checks = {
    "names stay text": () => count("img") === 0 && definitions.some((it) => it.textContent.includes("<img src=x>'&id")),
    "it needs no other file": () => count("[src], link, [href]:not([href^='#'])") === 0,
    "hovering shows a reason": () => {
      hover(definitions.find((it) => it.matches(".vgpr")));
      return status.textContent.includes("divergent");
    },
    "focus shows a reason": () => {
      definitions.find((it) => it.matches(".sgpr")).dispatchEvent(new FocusEvent("focusin", { bubbles: true }));
      return status.textContent.includes("it is uniform");
    },
    "a store is linked to its line": () => {
      hover([...document.querySelectorAll(".assembly [data-line]")].find((it) => it.textContent.includes("global_store")));
      return count(".source div.linked") === 1 && document.querySelector(".source div.linked").textContent.includes("store");
    },
    "banks differ in colour": () => new Set([".sgpr", ".vgpr", ".mask"].map((it) => getComputedStyle(document.querySelector(`.source ${it}`)).color)).size === 3,
    "the graph marks divergence": () => count(".block.divergent") > 0 && count(".cycle.divergent") > 0,
    "the plots have steps": () => count(".plot .area") >= 2 && count(".plot .step") > 0,
  };
  const failed = Object.keys(checks).filter((name) => !checks[name]());
  document.body.dataset.verdict = failed.join("; ") || "works";
}
