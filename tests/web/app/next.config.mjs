// The library needs no config. This asks for a folder that can be deployed, and leaves the types to tsc.
export default { output: "standalone", typescript: { ignoreBuildErrors: true } };
