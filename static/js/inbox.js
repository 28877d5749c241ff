import { onKey } from "./keys.js";

const rows = [...document.querySelectorAll("[data-row]")];
const move = (by) => rows[Math.max(rows.indexOf(document.activeElement) + by, 0)]?.focus();

onKey(["j", "ArrowDown"], () => move(1));
onKey(["k", "ArrowUp"], () => move(-1));
rows[0]?.focus();
