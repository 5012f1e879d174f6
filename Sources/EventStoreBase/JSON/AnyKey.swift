/// A coding key for any name or index.
package struct AnyKey: CodingKey {
    package let stringValue: String
    package let intValue: Int?

    package init(stringValue: String) {
        self.stringValue = stringValue
        intValue = nil
    }
    package init(intValue: Int) {
        stringValue = "Index \(intValue)"
        self.intValue = intValue
    }

    static var superKey: AnyKey { AnyKey(stringValue: "super") }
}

extension CodingKey {
    /// Whether these are the keys that the compiler makes for an enum case with one unlabelled value.
    ///
    /// It names that value `_0`, and an enum takes no memory only if it has no second case.
    static var isSoleUnlabelledValue: Bool { MemoryLayout<Self>.size == 0 && Self(stringValue: "_0") != nil }
}
