/// Reads one file of entities' states. It opens the file when a page is first asked for.
final class EntityFileReader: Sendable {
    private typealias Opened = (segment: Segment, directory: EntityDirectory)

    let file: EntityFile
    private let folder: Folder
    private let opened = Guarded<Opened?>(nil)

    init(_ file: EntityFile, in folder: Folder) {
        self.file = file
        self.folder = folder
    }

    func find(_ id: [UInt8]) throws -> EntityEntry.Content? {
        try reading {
            guard let number = try open().directory.page(holding: id) else { return nil }
            return try page(number).entries { $0.equals(id) }.first?.content
        }
    }

    /// The entries of a page, or none if `isWanted` turns the page down.
    func entries(ofPage number: Int, if isWanted: (EntityPage) -> Bool = { _ in true }) throws -> [EntityEntry] {
        try reading {
            let page = try page(number)
            return isWanted(page) ? try page.entries() : []
        }
    }

    /// Reads every byte of the file, and throws unless it is as it was written.
    @discardableResult func checked() throws -> Segment {
        let segment = try folder.keyring.isLenient ? openFile() : reading { try open().segment }
        var pages = 0
        try segment.forEachFrame(through: 0) { frame in
            guard frame.header.kind != .entityDirectory else { return }
            defer { pages += 1 }
            guard frame.header.protection != .outline else { return }
            guard let page = EntityPage(frame), page.number == pages else { throw Malformed() }
            _ = try page.entries()
        }
        guard pages == file.pageCount else { throw damage("is cut short") }
        return segment
    }

    private func page(_ number: Int) throws -> EntityPage {
        let (segment, directory) = try open()
        let start = try directory.offset(ofPage: number)
        let end = try number + 1 < file.pageCount ? directory.offset(ofPage: number + 1) : file.directoryOffset
        guard start < end else { throw Malformed() }
        var window = segment.window(limit: end)
        window.expect(end - start)
        guard let page = try window.frame(at: start).flatMap(EntityPage.init), page.number == number else {
            throw Malformed()
        }
        return page
    }

    private func open() throws -> Opened {
        try opened.withLock { opened in
            if let opened { return opened }
            let segment = try openFile()
            var window = segment.window(limit: try segment.file.status().size)
            guard let frame = try window.frame(at: file.directoryOffset),
                let directory = EntityDirectory(frame, pageCount: file.pageCount)
            else { throw Malformed() }
            opened = (segment, directory)
            return (segment, directory)
        }
    }

    private func openFile() throws -> Segment {
        let segment = try Segment(first: 1, through: 0, named: file.name, in: folder)
        guard segment.header.id == file.id else { throw damage("belongs to another log") }
        return segment
    }

    private func reading<Result>(_ body: () throws -> Result) throws -> Result {
        do { return try body() } catch is Malformed { throw damage("fails a checksum") }
    }

    private func damage(_ cause: String) -> EventStoreError {
        EventStoreError(Damage(file: file.name, from: 1, through: 0, cause))
    }
}

/// The base states of one type's entities, with their files at hand.
final class EntityBase: Sendable {
    let base: BaseState
    let table: EntityTable
    /// Oldest first.
    let files: [EntityFileReader]
    /// The Swift types that have been found fit to start from it.
    let fitTypes = Guarded<Set<ObjectIdentifier>>([])

    /// Nil unless the base state has a table.
    init?(_ base: BaseState, in folder: Folder) {
        guard let table = base.entities else { return nil }
        self.base = base
        self.table = table
        files = table.files.map { EntityFileReader($0, in: folder) }
    }

    /// The latest that is stored of an entity.
    func find(_ id: [UInt8]) throws -> EntityEntry.Content? {
        for file in files.reversed() {
            if let content = try file.find(id) { return content }
        }
        return nil
    }

    /// Visits the latest entry of each entity, in the order of their ids: among the changes, and the newest of the files.
    func forEachEntry(inNewest count: Int = .max, _ visit: (EntityEntry) throws -> Void) throws {
        let changes = table.changes.map(EntityEntry.init).sorted { $0.id.lexicographicallyPrecedes($1.id) }
        var sources = [SortedSource(current: changes[...]) { nil }]
        for file in files.suffix(count).reversed() {
            var numbers = (0..<file.file.pageCount).makeIterator()
            sources.append(SortedSource { try numbers.next().map { try file.entries(ofPage: $0) } })
        }
        var last: [UInt8]?
        while let entry = try sources.takeLeast(by: { $0.id.lexicographicallyPrecedes($1.id) }) {
            if exchange(&last, with: entry.id) != entry.id { try visit(entry) }
        }
    }
}
