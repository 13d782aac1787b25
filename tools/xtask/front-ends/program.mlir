// Each function becomes one dispatch, whose buffers are its arguments and then its result.

func.func @add(%a: tensor<1000xf32>, %b: tensor<1000xf32>) -> tensor<1000xf32> {
  %sum = arith.addf %a, %b : tensor<1000xf32>
  return %sum : tensor<1000xf32>
}

func.func @row_sums(%a: tensor<8x500xf32>) -> tensor<8xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<8xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<8xf32>) -> tensor<8xf32>
  %sums = linalg.reduce { arith.addf } ins(%a : tensor<8x500xf32>) outs(%zeros : tensor<8xf32>) dimensions = [1]
  return %sums : tensor<8xf32>
}

func.func @softmax(%a: tensor<4x256xf32>) -> tensor<4x256xf32> {
  %empty = tensor.empty() : tensor<4x256xf32>
  %result = linalg.softmax dimension(1) ins(%a : tensor<4x256xf32>) outs(%empty : tensor<4x256xf32>) -> tensor<4x256xf32>
  return %result : tensor<4x256xf32>
}

func.func @transpose(%a: tensor<64x96xf32>) -> tensor<96x64xf32> {
  %empty = tensor.empty() : tensor<96x64xf32>
  %result = linalg.transpose ins(%a : tensor<64x96xf32>) outs(%empty : tensor<96x64xf32>) permutation = [1, 0]
  return %result : tensor<96x64xf32>
}

// No size is a multiple of a tile's.
func.func @matmul_ragged(%a: tensor<33x21xf32>, %b: tensor<21x47xf32>) -> tensor<33x47xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<33x47xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<33x47xf32>) -> tensor<33x47xf32>
  %product = linalg.matmul ins(%a, %b : tensor<33x21xf32>, tensor<21x47xf32>) outs(%zeros : tensor<33x47xf32>) -> tensor<33x47xf32>
  return %product : tensor<33x47xf32>
}

func.func @matmul_half(%a: tensor<64x128xf16>, %b: tensor<128x64xf16>) -> tensor<64x64xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<64x64xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<64x64xf32>) -> tensor<64x64xf32>
  %product = linalg.matmul ins(%a, %b : tensor<64x128xf16>, tensor<128x64xf16>) outs(%zeros : tensor<64x64xf32>) -> tensor<64x64xf32>
  return %product : tensor<64x64xf32>
}

func.func @matmul_bytes(%a: tensor<32x64xi8>, %b: tensor<64x48xi8>) -> tensor<32x48xf32> {
  %zero = arith.constant 0 : i32
  %empty = tensor.empty() : tensor<32x48xi32>
  %zeros = linalg.fill ins(%zero : i32) outs(%empty : tensor<32x48xi32>) -> tensor<32x48xi32>
  %product = linalg.matmul ins(%a, %b : tensor<32x64xi8>, tensor<64x48xi8>) outs(%zeros : tensor<32x48xi32>) -> tensor<32x48xi32>
  %result = arith.sitofp %product : tensor<32x48xi32> to tensor<32x48xf32>
  return %result : tensor<32x48xf32>
}

func.func @convolution(%image: tensor<1x10x10x4xf32>, %filter: tensor<3x3x4x8xf32>) -> tensor<1x8x8x8xf32> {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<1x8x8x8xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<1x8x8x8xf32>) -> tensor<1x8x8x8xf32>
  %result = linalg.conv_2d_nhwc_hwcf ins(%image, %filter : tensor<1x10x10x4xf32>, tensor<3x3x4x8xf32>) outs(%zeros : tensor<1x8x8x8xf32>) -> tensor<1x8x8x8xf32>
  return %result : tensor<1x8x8x8xf32>
}
