name: resnet
