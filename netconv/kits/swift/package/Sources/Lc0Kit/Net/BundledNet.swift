import Foundation

/// A model that netconv put into this package. `BundledNet.all` lists them.
public struct BundledNet: Hashable, Sendable {
    public let name: String
    /// Of the net that the model was made from, such as `maia-1100.pb.gz`.
    public let fileName: String
    /// Changes whenever the model does.
    public let fingerprint: String

    /// By its name or its file's name. Without either, the first.
    public static func named(_ name: String?) throws -> BundledNet {
        guard let net = all.first(where: { name == nil || $0.name == name || $0.fileName == name }) else {
            throw Lc0Error.unknownNet(name ?? "", known: all.map(\.name))
        }
        return net
    }

    /// The place of its Core ML package.
    public var url: URL {
        get throws {
            guard
                let url = Bundle.module.url(
                    forResource: name, withExtension: "mlpackage", subdirectory: "Models")
            else { throw Lc0Error.unusableModel(cause: "\(name) is missing from the app's resources") }
            return url
        }
    }
}
