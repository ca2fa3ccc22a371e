// netconv's authors have compiled this file only against a stand-in for Core ML.
#if canImport(CoreML)
    import CoreML
    import Foundation

    extension Net {
        /// Loads a net of this package, by default the first, away from the caller's actor. That can take
        /// seconds, so keep the net. Cancelling the task throws `CancellationError` at once, though Core ML
        /// finishes its work in the background.
        public static func load(named name: String? = nil, computeUnits: MLComputeUnits = .all) async throws
            -> Net
        {
            try await inBackground { _ in try Net(named: name, computeUnits: computeUnits) }
        }

        /// Blocks until the net is loaded, unlike `load`.
        public init(named name: String? = nil, computeUnits: MLComputeUnits = .all) throws {
            try self.init(predictor: CoreMLPredictor(BundledNet.named(name), computeUnits: computeUnits))
        }
    }

    /// Runs a model in Core ML. It is `Sendable` because a lock lets only one thread at a time use the model.
    public final class CoreMLPredictor: Predictor, @unchecked Sendable {
        public let metadata: [String: String]
        public let batchSizes: [Int]
        private let models: [Int: MLModel]  // by batch size
        private let lock = NSLock()

        /// In the iOS Simulator it always uses the CPU: other units are reported to fail or give zeros there.
        public convenience init(_ net: BundledNet, computeUnits: MLComputeUnits = .all) throws {
            #if targetEnvironment(simulator)
                let computeUnits = MLComputeUnits.cpuOnly
            #endif
            try self.init(functions: Self.withCompiled(net) { try Self.functions(at: $0, on: computeUnits) })
        }

        /// For a model of netconv's that you have loaded yourself, such as a downloaded one.
        public convenience init(model: MLModel) throws { try self.init(functions: [model]) }

        private init(functions: [MLModel]) throws {
            var models: [Int: MLModel] = [:]
            for model in functions {
                let inputs = model.modelDescription.inputDescriptionsByName
                guard let input = inputs["input_planes"]?.multiArrayConstraint else {
                    throw Lc0Error.unusableModel(cause: "has no input called input_planes")
                }
                let shapes = [input.shape] + input.shapeConstraint.enumeratedShapes
                for size in shapes.compactMap({ $0.first?.intValue }) { models[size] = model }
            }
            self.batchSizes = models.keys.sorted()
            self.metadata = Self.metadata(of: functions[0])
            self.models = models
        }

        private static func metadata(of model: MLModel) -> [String: String] {
            model.modelDescription.metadata[.creatorDefinedKey] as? [String: String] ?? [:]
        }

        /// Loads the default function, and those that `--fixed-batches` adds for the further sizes.
        private static func functions(at url: URL, on units: MLComputeUnits) throws -> [MLModel] {
            func load(_ function: String?) throws -> MLModel {
                let configuration = MLModelConfiguration()
                configuration.computeUnits = units
                if #available(iOS 18, macOS 15, tvOS 18, watchOS 11, visionOS 2, *) {
                    configuration.functionName = function
                }
                return try MLModel(contentsOf: url, configuration: configuration)
            }
            let main = try load(nil)
            let sizes = metadata(of: main)["netconv.fixed_batches"]?.split(separator: ",") ?? []
            return try [main] + sizes.dropFirst().map { try load("batch_\($0)") }
        }

        public func predict(planes: [Float], count: Int) throws -> Prediction {
            guard let model = models[count] else {
                throw Lc0Error.unusableModel(cause: "takes batches of \(batchSizes), not of \(count)")
            }
            lock.lock()
            defer { lock.unlock() }
            // Without a pool, the buffers of a long loop of predictions would pile up until it ends.
            return try autoreleasepool {
                let input = MLMultiArray(
                    MLShapedArray<Float>(scalars: planes, shape: [count] + Position.planesShape))
                let outputs = try model.prediction(
                    from: MLDictionaryFeatureProvider(dictionary: ["input_planes": input]))
                guard let policy = try Self.rows("output_policy", in: outputs),
                    let value = try Self.rows("output_value", in: outputs)
                else { throw Lc0Error.unusableModel(cause: "lacks output_policy or output_value") }
                // Core ML can fail without an error, and leave zeros. Later rows may be padding.
                guard policy.prefix(MoveTable.moves.count).contains(where: { $0 != 0 }) else {
                    throw Lc0Error.unusableModel(
                        cause: "gives a policy of only zeros; try other compute units")
                }
                return Prediction(
                    policy: policy, value: value, movesLeft: try Self.rows("output_moves_left", in: outputs))
            }
        }

        /// Core ML may leave gaps in an array's memory, so each number is found through the strides.
        private static func rows(_ name: String, in outputs: any MLFeatureProvider) throws -> [Float]? {
            guard let array = outputs.featureValue(for: name)?.multiArrayValue else { return nil }
            let (shape, strides) = (array.shape.map(\.intValue), array.strides.map(\.intValue))
            guard array.dataType == .float32, shape.count == 2 else {
                throw Lc0Error.unusableModel(cause: "does not give \(name) as rows of float32")
            }
            // `withUnsafeBytes` would need iOS 15.4.
            return withExtendedLifetime(array) {
                let numbers = array.dataPointer.assumingMemoryBound(to: Float.self)
                return (0..<shape[0]).flatMap { row -> [Float] in
                    (0..<shape[1]).map { column in numbers[row * strides[0] + column * strides[1]] }
                }
            }
        }

        /// Loads the compiled model from the cache. If it is missing or does not load, compiles it, once.
        /// A lasting path also lets Core ML keep what it has prepared for the Neural Engine.
        private static func withCompiled(_ net: BundledNet, load: (URL) throws -> [MLModel]) throws
            -> [MLModel]
        {
            let files = FileManager.default
            let folder = try files.url(
                for: .cachesDirectory, in: .userDomainMask, appropriateFor: nil, create: true
            )
            .appendingPathComponent("\(Bundle.main.bundleIdentifier ?? "tools")/Lc0Kit/\(net.name)")
            let cached = folder.appendingPathComponent("\(net.fingerprint).mlmodelc")
            if files.fileExists(atPath: cached.path) {
                if let models = try? load(cached) { return models }
                try? files.removeItem(at: cached)
            }

            let temporary = try MLModel.compileModel(at: net.url)
            defer { try? files.removeItem(at: temporary) }
            try files.createDirectory(at: folder, withIntermediateDirectories: true)
            for old in try files.contentsOfDirectory(atPath: folder.path)
            where old != cached.lastPathComponent {
                try? files.removeItem(at: folder.appendingPathComponent(old))
            }
            do {
                try files.moveItem(at: temporary, to: cached)
            } catch {
                // Another thread may have been quicker, which is no fault.
                if !files.fileExists(atPath: cached.path) { throw error }
            }
            return try load(cached)
        }
    }
#endif
