name: tdc
