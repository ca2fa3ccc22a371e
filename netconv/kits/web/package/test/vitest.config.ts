import { defineConfig } from "vitest/config";

// A large net needs minutes for its vectors.
export default defineConfig({ test: { include: ["test/*.test.ts"], testTimeout: 3_600_000 } });
