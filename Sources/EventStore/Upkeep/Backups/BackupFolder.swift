/// The folder that receives a backup. It passes from one whole state to the next, whenever a crash comes.
///
/// 1. Each file that differs is staged beside the one that it replaces, and each that must go gets a mark. The earlier
///    backup is still whole, and a later run takes up what is staged.
/// 2. `durable` is replaced by a notice that every reader refuses. From here on, the new state counts.
/// 3. The staged files get their names, `durable` last. Whoever opens the folder and finds the notice does this step.
///
/// The caller holds the folder's lock.
struct BackupFolder {
    /// Both end as temporary files do, so that an erase in a restored copy removes them.
    private static var stagedSuffix: String { ".new" + Folder.temporarySuffix }
    private static var markSuffix: String { ".old" + Folder.temporarySuffix }

    let root: Folder
    private(set) var copiedBytes = 0
    /// The paths of the files that the new state has, and of those that are staged for it.
    private var kept: Set<String> = []

    init(_ root: Folder) { self.root = root }

    /// The name that a file has until the new state counts.
    static func staged(_ name: String) -> String { name + stagedSuffix }

    private var folders: [Folder] { [root.cursors.asStored, root] }

    /// Whether it holds nothing but what a first backup leaves when it is cut short.
    func isVacant() throws -> Bool {
        try root.list().allSatisfy { name in
            if name == DurableEnd.fileName { return try root.size(of: name) == 0 }
            if root.path(of: name) == root.cursors.path {
                return try root.cursors.list().allSatisfy(Folder.isTemporary)
            }
            return Folder.isTemporary(name)
                && (name.hasPrefix(DurableEnd.fileName + ".") || name.hasPrefix(OutboxRecord.fileName)
                    || name.hasPrefix(AwaitedMessage.fileName)
                    || name.split(separator: ".").prefix(2).joined(separator: ".").isFileOfPrologue
                    || Segment.first(named: String(name.prefix(Segment.name(first: 1).count))) != nil)
        }
    }

    // MARK: Staging

    /// Forgets which files an earlier attempt asked for.
    mutating func begin() throws {
        kept = []
        // Even empty, it keeps anyone from starting a new store here, and gives the other files their access.
        _ = try root.open(DurableEnd.fileName, for: .creating)
    }

    /// Makes the first `count` bytes of `file` part of the new state. They are copied unless they are here already.
    /// Returns the paths that a later attempt must `keep` to have the same.
    @discardableResult
    mutating func stage(_ count: Int, of file: any File, as name: String, in given: Folder) throws -> [String] {
        let folder = given.asStored
        let staged = name + Self.stagedSuffix
        let isThere = try folder.holds(count, of: file, as: name)
        if try !isThere && !folder.holds(count, of: file, as: staged) {
            try folder.create()
            try write(staged, in: folder) { try $0.append(0..<count, of: file) }
            copiedBytes += count
        }
        let paths = (isThere ? [name] : [name, staged]).map(folder.path(of:))
        keep(paths)
        return paths
    }

    mutating func keep(_ paths: [String]) { kept.formUnion(paths) }

    /// Stages the record of the end, marks what the new state lacks, and makes all of that durable.
    mutating func finishStaging(endingAt end: DurableEnd) throws {
        let staged = DurableEnd.fileName + Self.stagedSuffix
        try write(staged, in: root) { try end.write(to: $0.file) }
        kept.insert(root.path(of: staged))
        for folder in folders {
            let unwanted = try folder.list().filter { !kept.contains(folder.path(of: $0)) }
            for name in unwanted where Folder.isTemporary(name) { try folder.remove(name) }
            for name in unwanted where !Folder.isTemporary(name) {
                let isOurs =
                    Segment.first(named: name) != nil || name.isFileOfPrologue || name.isFileOfOutbox
                    || name == AwaitedMessage.fileName
                guard folder.path != root.path || isOurs else { continue }
                _ = try folder.open(name + Self.markSuffix, for: .creating)
            }
        }
        try sync()
    }

    /// Leaves the folder as it was before any staging.
    func abandon() throws {
        for folder in folders { try folder.removeDurably(where: Folder.isTemporary) }
        if try root.size(of: DurableEnd.fileName) == 0 { try root.remove(DurableEnd.fileName) }
    }

    /// A file gets its name only after its sync, so a later run can trust the staged files that it finds.
    private func write(_ name: String, in folder: Folder, _ fill: (DraftFile) throws -> Void) throws {
        let draft = try folder.draft(name)
        try fill(draft)
        try draft.file.sync()
        try draft.publish()
    }

    // MARK: Switching

    func commit() throws {
        let notice = DurableEnd.switchNotice()
        try write(DurableEnd.fileName, in: root) { try $0.append(notice.bytes) }
        try root.sync()
    }

    func isSwitching() throws -> Bool {
        guard let file = try unlessMissing({ try root.open(DurableEnd.fileName, for: .reading) }) else { return false }
        let notice = DurableEnd.switchNotice()
        return try file.withBytes(notice.count, at: 0) { sameBytes($0, notice.bytes) }
    }

    /// Each step can be done again.
    func finishSwitching() throws {
        // The process that wrote the notice may have died before it was durable.
        try root.sync()
        for folder in folders {
            for name in try folder.list() {
                if name.hasSuffix(Self.markSuffix) { try folder.remove(String(name.dropLast(Self.markSuffix.count))) }
                guard name.hasSuffix(Self.stagedSuffix) else { continue }
                let final = String(name.dropLast(Self.stagedSuffix.count))
                if final != DurableEnd.fileName { try publish(final, in: folder) }
            }
        }
        try sync()
        try publish(DurableEnd.fileName, in: root)
        try root.sync()
        for folder in folders {
            for name in try folder.list() where name.hasSuffix(Self.markSuffix) { try folder.remove(name) }
        }
    }

    private func publish(_ name: String, in folder: Folder) throws {
        try folder.files.rename(folder.path(of: name + Self.stagedSuffix), to: folder.path(of: name))
    }

    private func sync() throws {
        for folder in folders { try unlessMissing { try folder.sync() } ?? () }
    }
}

extension BackupFolder {
    /// For whoever opens a folder as a store, without its lock: does step 3 if a backup was cut short in it.
    func recover(lockTimeout: Duration, diagnostics: Diagnostics) throws {
        do {
            guard try isSwitching() else { return }
        } catch let error as EventStoreError where error.isNotADirectory {
            return
        }
        do {
            try StoreLock(root, timeout: lockTimeout, diagnostics: diagnostics).holding {
                guard try isSwitching() else { return }
                try finishSwitching()
                diagnostics.report(
                    Diagnostic(.recovery, "\(root.path): A backup was interrupted at its end. It has been finished."))
            }
        } catch let error as EventStoreError where error.isReadOnly {
            throw EventStoreError(
                .io,
                "The backup in \(root.path) was interrupted at its end. Nothing is missing. "
                    + "Open it, or a copy of it, once with the right to write, which finishes it.",
                systemCode: error.systemCode)
        }
    }
}

extension Folder {
    /// Whether its file `name` is exactly the first `count` bytes of `file`.
    fileprivate func holds(_ count: Int, of file: any File, as name: String) throws -> Bool {
        guard let own = try unlessMissing({ try open(name, for: .reading) }), try own.status().size == count else {
            return false
        }
        var ours = FrameWindow(own, headerChecksum: nil, limit: count)
        var theirs = FrameWindow(file, headerChecksum: nil, limit: count)
        var equalCount = 0
        try theirs.forEachPiece(of: 0..<count) { piece, offset in
            if equalCount == offset, sameBytes(piece, try ours.bytes(at: offset, count: piece.count)) {
                equalCount += piece.count
            }
        }
        return equalCount == count
    }
}
