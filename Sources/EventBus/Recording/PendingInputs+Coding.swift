import EventStore

extension PendingInputs.Heading {
    init(_ reader: inout ByteReader) throws {
        self.init(stream: try reader.countedText(), since: try reader.u64(), after: try reader.u64())
    }

    func write(to output: inout ByteBuffer) {
        output.append(counted: stream)
        output.append(u64: since)
        output.append(u64: after)
    }
}

extension PendingInputs.Entry {
    init(_ reader: inout ByteReader) throws {
        func name() throws -> String? {
            let text = try reader.countedText()
            return text.isEmpty ? nil : text
        }
        func json() throws -> JSON {
            guard let checked = try? JSONScanner.validate(reader.bytes(reader.u32())) else { throw Malformed() }
            return JSON(checked)
        }
        var event = NewEvent(type: try reader.countedText(), stream: try reader.countedText(), id: try name())
        event.data = try json()
        event.metadata = try json()
        event.time = try reader.timestamp()
        for _ in 0..<(try reader.u32()) { event.tags.append(try reader.countedText()) }
        event.schemaVersion = try reader.u64()
        event.isErased = try reader.read() as UInt8 == 1
        guard let role = Role(rawValue: try reader.read()) else { throw Malformed() }
        event.lineage = Lineage(role: role, cause: try reader.u32(), sender: try reader.countedText())
        self.init(event, position: try reader.u64(), version: try reader.u64(), recorded: try reader.timestamp())
        request = try name()
        ordinal = try reader.u32()
    }

    func write(to output: inout ByteBuffer) {
        func append(_ json: JSON) {
            output.append(u32: json.bytes.count)
            output.append(contentsOf: json.bytes)
        }
        output.append(counted: event.type)
        output.append(counted: event.stream)
        output.append(counted: event.id ?? "")
        append(event.data)
        append(event.metadata)
        output.append(littleEndian: (event.time ?? recorded).microseconds)
        output.append(u32: event.tags.count)
        for tag in event.tags { output.append(counted: tag) }
        output.append(littleEndian: Int64(event.schemaVersion))
        output.append(event.isErased ? 1 : 0)
        output.append(event.lineage.role.rawValue)
        output.append(u32: event.lineage.cause)
        output.append(counted: event.lineage.sender)
        output.append(u64: position)
        output.append(u64: version)
        output.append(littleEndian: recorded.microseconds)
        output.append(counted: request ?? "")
        output.append(u32: ordinal)
    }
}
