#if canImport(CoreML)
    import CoreML
    import Lc0Kit

    public enum DeviceProof {
        /// Runs each net on each choice of compute units against its vectors, and prints the results.
        /// Returns whether all passed.
        @discardableResult
        public static func run(_ nets: [BundledNet] = BundledNet.all) throws -> Bool {
            var choices: [(String, MLComputeUnits)] = [
                ("all units", .all), ("CPU", .cpuOnly), ("CPU and GPU", .cpuAndGPU),
            ]
            if #available(iOS 16, macOS 13, tvOS 16, watchOS 9, *) {
                choices.append(("CPU and Neural Engine", .cpuAndNeuralEngine))
            }
            #if targetEnvironment(simulator)
                choices = [("the iOS Simulator's CPU", .cpuOnly)]
            #endif
            var allPassed = true
            for net in nets {
                let vectors = try Vectors(of: net)
                for (name, units) in choices {
                    let label = "\(net.name) on \(name)"
                    do {
                        let trial = try Trial(
                            label, predictor: CoreMLPredictor(net, computeUnits: units), vectors: vectors)
                        print(trial)
                        allPassed = allPassed && trial.passed
                    } catch {
                        print("FAIL \(label): \(error)")
                        allPassed = false
                    }
                }
            }
            return allPassed
        }
    }
#endif
