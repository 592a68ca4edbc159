import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig({
  files: ["**/*.ts", "**/*.mjs"],
  extends: [js.configs.recommended, typescript.configs.strict, typescript.configs.stylistic],
});
