// netconv's authors have not compiled this file against Core ML.
#if canImport(CoreML)
    import CoreML
    import Foundation

    extension Net {
        /// Loads a net of this package, by default the first. That can take seconds, so keep the net, and
        /// stay off the main thread.
        public init(named name: String? = nil, computeUnits: MLComputeUnits = .all) throws {
            try self.init(predictor: CoreMLPredictor(BundledNet.named(name), computeUnits: computeUnits))
        }
    }

    /// Runs a model in Core ML. It is `Sendable` because a lock lets only one thread at a time use the model.
    public final class CoreMLPredictor: Predictor, @unchecked Sendable {
        public let metadata: [String: String]
        public let batchSizes: [Int]
        private let model: MLModel
        private let lock = NSLock()

        public convenience init(_ net: BundledNet, computeUnits: MLComputeUnits = .all) throws {
            let configuration = MLModelConfiguration()
            configuration.computeUnits = computeUnits
            try self.init(model: MLModel(contentsOf: Self.compiled(net), configuration: configuration))
        }

        /// For a model of netconv's that you have loaded yourself, such as a downloaded one.
        public init(model: MLModel) throws {
            let description = model.modelDescription
            guard let input = description.inputDescriptionsByName["input_planes"]?.multiArrayConstraint else {
                throw Lc0Error.unusableModel(cause: "has no input called input_planes")
            }
            let shapes = [input.shape] + input.shapeConstraint.enumeratedShapes
            self.batchSizes = Set(shapes.compactMap { $0.first?.intValue }).sorted()
            self.metadata = description.metadata[.creatorDefinedKey] as? [String: String] ?? [:]
            self.model = model
        }

        public func predict(planes: [Float], count: Int) throws -> Prediction {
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

        /// Compiles once. A lasting path also lets Core ML keep what it has prepared for the Neural Engine.
        private static func compiled(_ net: BundledNet) throws -> URL {
            let files = FileManager.default
            let folder = try files.url(
                for: .cachesDirectory, in: .userDomainMask, appropriateFor: nil, create: true
            )
            .appendingPathComponent("\(Bundle.main.bundleIdentifier ?? "tools")/Lc0Kit/\(net.name)")
            let cached = folder.appendingPathComponent("\(net.fingerprint).mlmodelc")
            if files.fileExists(atPath: cached.path) { return cached }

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
            return cached
        }
    }
#endif
