// Picking another field of a results file previews it again.
document.addEventListener("change", ({ target }) => target.matches("[data-previews]") && target.form.submit());
