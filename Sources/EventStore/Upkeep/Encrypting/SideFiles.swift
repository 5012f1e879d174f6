/// Converts what a store holds beside its segments and its caches: the list of dependants, and the inputs of crashed programs.
struct SideFiles {
    private let plain: Folder
    private let encrypted: Folder

    init(in folder: Folder) {
        plain = folder.with(Keyring(nil, isLenient: true))
        encrypted = folder.with(folder.keyring.mixed())
    }

    /// It can be done again after a crash.
    func convert(toPlain: Bool) throws {
        let (source, target) = toPlain ? (encrypted, plain) : (plain, encrypted)
        try convertDependants(from: source, to: target)
        try carryCrashes(from: source.dataKey, to: target.dataKey)
        // Bytes that were cut from segments cannot be converted, and nothing reads them.
        try source.setAside.removeDurably { !$0.hasPrefix(RecordRow.filePrefix) }
    }

    /// All new files are durable before any old one goes.
    private func convertDependants(from source: Folder, to target: Folder) throws {
        let all = try source.cursors.list()
        let isEncrypted = source.dataKey != nil
        // Empty files are locks, whose names would tell whose they are.
        let old = try all.filter { name in
            guard let file = try unlessMissing({ try plain.cursors.open(name, for: .reading) }) else { return false }
            return try Folder.isTemporary(name)
                || file.withBytes(FileCipher.headingSize, at: 0) {
                    $0.isEmpty || (FileCipher.pageBytes(in: $0) != nil) == isEncrypted
                }
        }
        // No writer may publish a file of the old kind from here on.
        for name in old where Folder.isTemporary(name) { try source.cursors.remove(name) }

        let shelves = [source, target].map(FolderShelf.init)
        func copy(_ name: String, as newName: String) throws {
            try shelves[0].contents(of: name)?.withUnsafeBytes { try target.cursors.replace(newName, with: $0) }
        }
        for name in old {
            guard let file = try shelves[0].contents(of: name) else { continue }
            if name.hasSuffix(DependantRecord.suffix),
                let record = try DependantRecord(file, named: name, on: shelves[0])
            {
                try copy(name, as: record.fileName(on: shelves[1]))
            } else if name.hasSuffix(Cursors.suffix),
                let consumer = try Cursors(on: shelves[0]).parse(file, named: name)?.name
            {
                let lots = try shelves.map { try ParkingLot(of: consumer, on: $0) }
                for position in try lots[0].positions(among: old) {
                    try copy(lots[0].fileName(position), as: lots[1].fileName(position))
                }
                try copy(name, as: Cursors(on: shelves[1]).fileName(of: consumer))
            }
        }
        try source.cursors.removeDurably(where: old.contains)
    }

    /// Puts each crash's inputs under the new key, and removes the other files of inputs. Their writers then find new ones.
    func carryCrashes(from oldKey: FileKey?, to newKey: FileKey?) throws {
        let folder = plain.setAside
        for name in try folder.list() where name.hasPrefix(RecordRow.filePrefix) {
            guard let file = try unlessMissing({ try folder.open(name, for: .reading) }) else { continue }
            var stored = ByteBuffer()
            try file.read(file.status().size, at: 0, into: &stored)
            // A plain reader takes any bytes for records, so the encrypted reading is tried first.
            let isOld =
                oldKey == nil
                ? RecordRow(stored.bytes, under: newKey).ending != .running
                : RecordRow(stored.bytes, under: oldKey).ending == .running
            let row = RecordRow(stored.bytes, under: isOld ? oldKey : newKey)
            guard row.ending == .running, !Folder.isTemporary(name), try file.tryLock() else {
                try folder.remove(name)
                continue
            }
            guard isOld else { continue }
            var converted = ByteBuffer()
            for record in row.records { record.withUnsafeBytes { RecordRow.append($0, under: newKey, to: &converted) } }
            converted.append(littleEndian: RecordRow.Ending.running.rawValue)
            try folder.replace(name, with: converted.bytes)
        }
        try unlessMissing { try folder.sync() } ?? ()
    }
}
