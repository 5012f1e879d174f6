import EventStore

extension SimulatedDisk {
    /// Makes a store without events as the first release did, which nothing in the engine can do any more.
    package func makeEmptyStoreOfFormat1(at path: String) throws {
        let maker = SimulatedProcess(on: self)
        _ = try maker.openStore(at: path, joinsCluster: false)
        maker.kill()
        writeBack()
        let segment = "\(path)/0000000000000001.log"
        guard var header = self[segment], header.count == 108 else { preconditionFailure("a new store is one header") }
        // docs/format.md has the layout: the required features, and the checksum that ends the header.
        header[96] = 0
        let checksum = header[..<104].withUnsafeBytes { XXHash.checksum($0) }
        withUnsafeBytes(of: checksum.littleEndian) { header.replaceSubrange(104..., with: $0) }
        self[segment] = header
    }
}
