// Vite 7's development server moves a package's code away from its models, unless the entry is not a .js file.
export * from "../lib/index.js";
