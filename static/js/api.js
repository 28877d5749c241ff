const reference = document.getElementById("reference");

SwaggerUIBundle({
  domNode: reference,
  url: reference.dataset.schema,
  deepLinking: false, // It would put a link inside each route's button.
  defaultModelsExpandDepth: -1,
  syntaxHighlight: false,
  validatorUrl: null,
  // The page has its own heading.
  plugins: [() => ({ components: { InfoContainer: () => null } })],
});
