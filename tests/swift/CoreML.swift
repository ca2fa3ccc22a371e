// A stand-in for the part of Core ML that the kit calls. A "model" is a JSON file, `Description` below.
@_exported import Foundation

public func autoreleasepool<T>(invoking body: () throws -> T) rethrows -> T { try body() }

public enum MLComputeUnits: Int, Sendable { case cpuOnly, cpuAndGPU, all, cpuAndNeuralEngine }
public enum MLMultiArrayDataType { case float16, float32 }
public enum MLModelMetadataKey { case creatorDefinedKey }

public class MLModelConfiguration {
    public var computeUnits = MLComputeUnits.all
    public var functionName: String?
    public init() {}
}

public struct MLShapedArray<Scalar> {
    let scalars: [Scalar], shape: [Int]
    public init(scalars: [Scalar], shape: [Int]) { (self.scalars, self.shape) = (scalars, shape) }
}

public class MLMultiArray {
    public let shape: [NSNumber], strides: [NSNumber]
    public let dataType = MLMultiArrayDataType.float32
    public let dataPointer: UnsafeMutableRawPointer

    /// Each row is followed by a gap of NaNs.
    public init(_ array: MLShapedArray<Float>) {
        let width = array.scalars.count / array.shape[0], stride = (width / 32 + 1) * 32
        let numbers = UnsafeMutablePointer<Float>.allocate(capacity: array.shape[0] * stride)
        numbers.initialize(repeating: .nan, count: array.shape[0] * stride)
        for (i, number) in array.scalars.enumerated() { numbers[i / width * stride + i % width] = number }
        shape = array.shape.map { NSNumber(value: $0) }
        strides = [stride, 1].map { NSNumber(value: $0) }
        dataPointer = UnsafeMutableRawPointer(numbers)
    }
    deinit { dataPointer.deallocate() }
}

public struct MLFeatureValue { public let multiArrayValue: MLMultiArray? }
public protocol MLFeatureProvider { func featureValue(for name: String) -> MLFeatureValue? }
public class MLDictionaryFeatureProvider: MLFeatureProvider {
    let values: [String: Any]
    public init(dictionary: [String: Any]) throws { values = dictionary }
    public func featureValue(for name: String) -> MLFeatureValue? {
        values[name].map { MLFeatureValue(multiArrayValue: $0 as? MLMultiArray) }
    }
}

public struct MLMultiArrayShapeConstraint { public let enumeratedShapes: [[NSNumber]] }
public struct MLMultiArrayConstraint { public let shape: [NSNumber], shapeConstraint: MLMultiArrayShapeConstraint }
public struct MLFeatureDescription { public let multiArrayConstraint: MLMultiArrayConstraint? }
public struct MLModelDescription {
    public let inputDescriptionsByName: [String: MLFeatureDescription], metadata: [MLModelMetadataKey: Any]
}

struct Description: Decodable {
    let functions: [String: [Int]], metadata: [String: String], logit: String
    /// Policy indices whose logits are far above `logit`, the first most of all.
    let favourites: [Int]
}

public class MLModel {
    public let modelDescription: MLModelDescription
    let sizes: [Int], policy: [Float]

    public class func compileModel(at url: URL) throws -> URL {
        print("compiled")
        let compiled = url.appendingPathExtension("mlmodelc")
        try FileManager.default.copyItem(at: url, to: compiled)
        return compiled
    }

    public init(contentsOf url: URL, configuration: MLModelConfiguration) throws {
        let model = try JSONDecoder().decode(Description.self, from: Data(contentsOf: url))
        let function = configuration.functionName ?? "main"
        guard let sizes = model.functions[function] else { throw CocoaError(.featureUnsupported) }
        print("loaded \(function) on \(configuration.computeUnits)")
        let shapes = sizes.map { [$0, 112, 8, 8].map { NSNumber(value: $0) } }
        let input = MLMultiArrayConstraint(shape: shapes[0], shapeConstraint: .init(enumeratedShapes: shapes))
        modelDescription = MLModelDescription(
            inputDescriptionsByName: ["input_planes": .init(multiArrayConstraint: input)],
            metadata: [.creatorDefinedKey: model.metadata])
        var policy = Array(repeating: Float(model.logit)!, count: 1858)
        for (rank, index) in model.favourites.enumerated() { policy[index] += 100 / Float(rank + 1) }
        (self.sizes, self.policy) = (sizes, policy)
    }

    public func prediction(from input: any MLFeatureProvider) throws -> any MLFeatureProvider {
        guard let count = input.featureValue(for: "input_planes")?.multiArrayValue?.shape[0].intValue,
            sizes.contains(count)
        else { throw CocoaError(.featureUnsupported) }
        func rows(of row: [Float]) -> MLMultiArray {
            MLMultiArray(.init(scalars: Array(repeatElement(row, count: count).joined()), shape: [count, row.count]))
        }
        return try MLDictionaryFeatureProvider(dictionary: [
            "output_policy": rows(of: policy), "output_value": rows(of: [0.5]),
        ])
    }
}
