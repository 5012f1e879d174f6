/// Encrypts a store, decrypts it, or changes its key. Each is an alteration, and the caller holds the lock.
///
/// The active segment says which key a store has. So each turns on one rename, when that segment is written anew:
///
/// | | before the turn | after it |
/// | --- | --- | --- |
/// | encrypt | nothing | every other file is encrypted |
/// | decrypt | every other file is decrypted | nothing |
/// | rekey | every segment's second slot is wrapped by the new key | every segment's old slot is overwritten |
///
/// After a crash, `finish` goes on with whatever needs no new key. An encrypt or a rekey that had not turned is thereby given up.
/// A store with files of both kinds can be finished either way.
struct Converter {
    let log: OpenLog

    private var folder: Folder { log.folder }

    // MARK: Beginning

    /// Throws unless every file can be converted, since no write can pass an intent whose work is stuck.
    func prepare(_ conversion: Alteration.Conversion, with writer: LogWriter) throws {
        try Leftovers(in: folder).remove()
        let reader = log.freshReader(at: writer.active)
        guard conversion != .rekey else {
            for name in try slottedFiles(before: nil) { _ = try keys(in: name) }
            return
        }
        guard !reader.isReplica, !writer.active.segment.header.belongsToCache else {
            throw EventStoreError(
                .invalidInput, "\(folder.path) is a cache of a shared log, which cannot be \(conversion)ed.")
        }
        if let damaged = try Dependants.damagedFiles(in: folder).first {
            throw EventStoreError(
                .invalidInput,
                "\(damaged) is damaged, and cannot be converted. Run its owner, or remove it. Nothing was changed.")
        }
        try log.prepare(toRewrite: places(through: writer.active), for: "The conversion", writer)
        for file in try reader.prologue()?.files ?? [] {
            if let damage = try file.damage(in: folder) { throw EventStoreError(damage) }
        }
        for base in try reader.prologue()?.entityBases() ?? [] {
            if let damage = try base.damage() { throw EventStoreError(damage) }
        }
    }

    /// The steps of an encrypt through its turn. The intent has been committed.
    func turnToEncrypted(with writer: LogWriter) throws {
        try writer.rewriteActiveSegment(under: folder.keyring.makeKeys(numbered: writer.active.end.epoch.number))
    }

    /// The same for a rekey.
    func turn(to wrapping: Wrapping, with writer: LogWriter) throws {
        for name in try slottedFiles(before: writer.active) {
            let (present, contents) = try keys(in: name)
            try put(KeySlot(contents, wrappedBy: wrapping), beside: present, in: name)
        }
        let oldKey = folder.dataKey
        try writer.rewriteActiveSegment(
            under: folder.keyring.nextKeys(in: writer.active.end.epoch, wrappedBy: wrapping))
        try SideFiles(in: folder).carryCrashes(from: oldKey, to: folder.dataKey)
    }

    // MARK: Finishing

    /// Each step can be done again.
    func finish(_ conversion: Alteration.Conversion, with writer: LogWriter, progress: ProgressHandler) throws {
        guard writer.active.segment.header.isEncrypted else { return }
        guard conversion != .rekey else { return try removeOtherSlots(before: writer.active) }
        let isToPlain = conversion == .decrypt
        let target = folder.with(folder.keyring.mixed(writingPlain: isToPlain))
        try convertSegments(before: writer.active, in: target, progress: progress)
        try SideFiles(in: folder).convert(toPlain: isToPlain)
        if isToPlain { try writer.rewriteActiveSegment(under: nil) }
    }

    private func convertSegments(before active: ActiveSegment, in target: Folder, progress: ProgressHandler) throws {
        let isToEncrypted = target.keyring.current != nil
        for place in try places(through: active).dropLast() {
            let segment = try place.open(in: target)
            guard segment.header.isEncrypted != isToEncrypted else { continue }
            let reader = LogReader(active, from: LogFiles(in: target))
            if place.first == 1, let prologue = try reader.prologue(), try !prologue.fileNames().isEmpty {
                // The files that it names have offsets in them, so they are made anew along with it.
                var bases = try prologue.baseStates()
                for index in bases.indices { bases[index].entities?.purges = true }
                let merging: TombstoneWriter.Merging =
                    prologue.files.isEmpty ? .withinSegment : .everything(pagesInSegment: 0)
                try FirstSegment(in: reader, bases: bases, merging: merging).draft(in: reader).publish()
            } else {
                let draft = try SegmentDraft(segment.nextGeneration, in: target)
                try segment.rewrite(into: draft, through: place.last) { try $1.copy($0) }
                try draft.publish()
            }
            progress(Double(place.last) / Double(active.segment.first))
        }
    }

    /// Leaves two copies of the slot that goes with the active segment's, in every file.
    private func removeOtherSlots(before active: ActiveSegment) throws {
        let recipes = active.segment.slots.compactMap { $0?.recipe }
        for name in try slottedFiles(before: active) {
            let kept = try slotToKeep(in: name, among: recipes)
            try put(kept, beside: kept, in: name)
        }
        // Bytes that were cut from segments may hold slots too.
        try folder.setAside.removeDurably { !$0.hasPrefix(RecordRow.filePrefix) }
    }

    private func slotToKeep(in name: String, among recipes: [Wrapping.Recipe]) throws -> KeySlot {
        let file = try folder.open(name, for: .reading)
        let all = try SegmentStart.slots(of: file)
        let fitting = all.filter { recipes.contains($0.recipe) }

        // A slot may pass its checksum and still be wrong. So the one to keep must agree with the one that readers use.
        guard let start = try SegmentStart(file, named: name),
            let slot = try all.first(where: { try folder.keyring.key(among: [$0], opening: start) != nil }),
            let contents = try folder.keyring.unwrap([slot]).first
        else {
            guard let only = fitting.first, only == fitting.last else { throw Self.badHeader(of: name) }
            return only
        }
        if let same = try fitting.first(where: { try folder.keyring.unwrap([$0]).contains(where: contents.opensSame) })
        {
            return same
        }
        // That slot is wrong, or a repair has made the active segment anew, with another recipe.
        guard let wrapping = folder.keyring.current?.wrapping else { throw Self.badHeader(of: name) }
        let rewrapped = KeySlot(contents, wrappedBy: wrapping)
        try put(rewrapped, beside: slot, in: name)
        return rewrapped
    }

    // MARK: Segments and their slots

    private func places(through active: ActiveSegment) throws -> [SegmentPlace] {
        let firsts = try Segment.list(in: folder).filter { $0 < active.segment.first }
        return try zip(firsts, firsts.dropFirst() + [active.segment.first]).map { first, next in
            SegmentPlace(first: first, last: next - 1, bytes: try folder.size(of: Segment.name(first: first)))
        } + [SegmentPlace(first: active.segment.first, last: active.end.position, bytes: active.end.offset)]
    }

    /// The files that are laid out as segments. With `active`, that one is left out.
    private func slottedFiles(before active: ActiveSegment?) throws -> [String] {
        try folder.list().filter {
            let isOfOutbox = $0.isFileOfOutbox && ($0.hasSuffix(".log") || $0.hasSuffix(OutboxFiles.rulingsName))
            return (Segment.first(named: $0) != nil || $0.isFileOfPrologue || isOfOutbox) && $0 != active?.segment.name
        }
    }

    /// A file's slot that goes with the store's present key.
    private func keys(in name: String) throws -> (slot: KeySlot, contents: KeySlot.Contents) {
        let recipe = folder.keyring.current?.wrapping.recipe
        for slot in try SegmentStart.slots(of: folder.open(name, for: .reading)) where slot.recipe == recipe {
            if let contents = try folder.keyring.unwrap([slot]).first { return (slot, contents) }
        }
        throw Self.badHeader(of: name)
    }

    /// Overwrites the slot that is not `kept`. A torn write then leaves that one whole.
    private func put(_ slot: KeySlot, beside kept: KeySlot, in name: String) throws {
        let file = try folder.open(name, for: .writing)
        let isKeptFirst = try file.withBytes(KeySlot.size, at: SegmentStart.offset(ofSlot: 0)) { KeySlot($0) == kept }
        // It is written even if it seems to be there, since a writer that died may have failed to sync it.
        try slot.bytes.withUnsafeBytes { try file.write($0, at: SegmentStart.offset(ofSlot: isKeptFirst ? 1 : 0)) }
        try file.sync()
    }

    private static func badHeader(of name: String) -> EventStoreError {
        EventStoreError(Damage(file: name, from: Segment.first(named: name) ?? 1, through: 0, "has a bad header"))
    }
}
